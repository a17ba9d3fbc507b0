// Reading and writing that a process's byte counters leave out: through mappings, asynchronously, by splice() or
// send(). It is dearer to find, so it is looked for only in parts that are otherwise silent.
#pragma once

#include <map>
#include <memory>

#include "agent/members.hpp"

namespace hangdog::agent {

class UncountedIo {
 public:
  // Marks as active the parts in which it finds any.
  void credit(Members& members, model::Pulse& pulse);

 private:
  class Follower;

  std::map<model::Part, int> silent_pulses_;
  std::map<model::ProcessRef, std::shared_ptr<Follower>> followers_;
};

}  // namespace hangdog::agent
