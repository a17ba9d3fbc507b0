// Finds the job's monitors: processes beside its work that keep coming round to the same sleep and use little CPU, as
// `while sleep 60; do free; done &` does.
#pragma once

#include <deque>
#include <map>

#include "agent/members.hpp"

namespace hangdog::agent {

class Monitors {
 public:
  // Notes who sleeps now, and where.
  void observe(Members& members);
  // A monitor, or a child that one has started for this round.
  bool covers(Members& members, const Member& member) const;

 private:
  struct Visit {
    uint64_t id;  // differs from one visit to the next
    sys::Instant began;
    model::Seconds cpu;
  };
  struct Sleeper {
    std::map<uint64_t, std::deque<Visit>> visits;  // the latest, by place
    uint64_t place = 0;                            // where it was last seen
  };
  void note(const Member& sleeper, uint64_t place, uint64_t visit);
  bool is_monitor(const Member& member) const;

  std::map<model::ProcessRef, Sleeper> sleepers_;
};

// Whether a shell that had started it would have done so with `&`.
bool runs_in_background(const Member& member, Members& members);

}  // namespace hangdog::agent
