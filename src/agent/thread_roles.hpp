// Tells a process's working threads from those that only chatter, and whether the working ones move.
#pragma once

#include <map>
#include <memory>

#include "agent/members.hpp"
#include "model/chatter.hpp"
#include "probe/stacks.hpp"
#include "probe/waits.hpp"

namespace hangdog::agent {

using StackReading = std::shared_ptr<probe::StackReader>;

enum class Stir {
  none,
  ticks,  // only side threads have run, and they sleep again
  works,
};

class ThreadRoles {
 public:
  model::Chatter chatter_of(const Member& member, model::Pid tid, const StackReading& stacks);
  // Whether its main thread sleeps between two tries to reach the other ranks. Each try looks up names in files.
  bool retries_a_rendezvous(const Member& member, const StackReading& stacks);
  // Of the threads that are no known chatterers, since the last call.
  Stir stir(const Member& member, const StackReading& stacks);
  // So that the next stir() has something to compare with.
  void take_baseline(const Member& member);
  void keep_only(const std::vector<model::Pid>& tids);

 private:
  struct Role {
    model::Chatter chatter = model::Chatter::none;
    bool settled = false;
    unsigned times_asked = 0;
    std::optional<probe::Schedule> schedule;
    std::optional<probe::CallSite> site;
  };
  struct Run {
    bool went_on = true;
    double cpu_share = 0;
  };
  Run read_run(model::Pid pid, model::Pid tid, model::Seconds span);

  std::map<model::Pid, Role> roles_;
  sys::Instant read_at_;
  unsigned naps_ = 0;  // of its main thread, since it was last found in a rendezvous
};

// Whether it sleeps until a time, and not until a descriptor is ready.
bool sleeps_for_a_time(const std::optional<probe::CallSite>& site);

}  // namespace hangdog::agent
