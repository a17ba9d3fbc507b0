// Notes where the job's programs work and write, for a restart that must not overwrite what they leave.
#pragma once

#include <map>
#include <set>

#include "agent/members.hpp"

namespace hangdog::agent {

class Footprints {
 public:
  // Adds to `pulse` what has not been told before.
  void add_news(Members& members, model::Pulse& pulse);

 private:
  struct Seen {
    uint32_t pulses = 0;
    const std::vector<std::string>* command = nullptr;
  };
  std::map<model::ProcessRef, Seen> seen_;
  std::set<std::string> paths_;
  std::set<std::pair<std::vector<std::string>, std::string>> programs_;
};

}  // namespace hangdog::agent
