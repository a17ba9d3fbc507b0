// The tasks that hangdog has ended, and whether the job has run each of them again.
#pragma once

#include <string>
#include <vector>

#include "model/identity.hpp"

namespace hangdog::supervisor {

// Whether two tasks, perhaps of different launchers, have the same to do.
bool do_the_same_work(const model::Task& one, const model::Task& other);

class OwedTasks {
 public:
  // `has_a_twin`: another task was seen with the same work, so a later one may be just one more of them.
  void note_ending(const std::string& key, const model::Task& task, bool has_a_twin);
  // Whether it is a new try of an ended task, under the same key.
  bool note_start(const std::string& key, const model::Task& task);
  // Of a `command` that has succeeded.
  bool are_made_good(const std::vector<std::string>& command) const;

 private:
  struct Owed {
    std::string key;
    model::Task task;
    bool has_a_twin = false;
    int32_t endings = 1;
    std::vector<std::string> later_starts;  // their keys, since its last ending
  };
  std::vector<Owed> owed_;
};

}  // namespace hangdog::supervisor
