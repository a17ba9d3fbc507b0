// The job's processes that a daemon has started on this node, which show that a launcher's programs are in view.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "model/snapshot.hpp"
#include "sys/deadline.hpp"

namespace hangdog::agent {

class Arrivals {
 public:
  // `step` is empty outside Slurm's steps.
  void add(model::Pid pid, const std::string& step, model::Seconds age);
  void remove(model::Pid pid);
  // One for each step: all that live, and the last few that have ended.
  std::vector<model::Arrival> list() const;

 private:
  struct Entry {
    std::string step;
    sys::Instant began;
  };
  std::map<model::Pid, Entry> living_;
  std::deque<Entry> ended_;
};

}  // namespace hangdog::agent
