// Which of the job's processes pass their output on through which others.
#pragma once

#include <map>
#include <set>
#include <string>

#include "agent/members.hpp"

namespace hangdog::agent {

class Pipelines {
 public:
  explicit Pipelines(Members& members);

  // Whether what it writes to any file may be the output of others: a launcher, or a filter such as tee.
  bool copies_output(const Member& member) const;
  // These processes, and all whose standard output or error leads to them.
  std::set<model::Pid> upstream_of(std::set<model::Pid> pids) const;

 private:
  std::map<model::Pid, std::string> inputs_;                // "pipe:[77]"
  std::map<std::string, std::vector<model::Pid>> writers_;  // by pipe
};

}  // namespace hangdog::agent
