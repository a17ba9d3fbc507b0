// Takes the pulse of a node. While ranks complete MPI operations, that costs a few memory reads for each.
#pragma once

#include <map>
#include <set>

#include "agent/members.hpp"
#include "agent/monitors.hpp"
#include "agent/torch_ranks.hpp"
#include "agent/traffic.hpp"
#include "agent/uncounted_io.hpp"

namespace hangdog::agent {

class Pulser {
 public:
  Pulser(StackReading stacks, std::string host) : stacks_(std::move(stacks)), torch_ranks_(std::move(host)) {}

  void mark_monitors(Members& members);
  // `also_active`: parts in which a look has seen progress that no counter shows.
  // `repeating`: tasks whose output only repeats itself.
  model::Pulse take(Members& members, const std::set<model::Part>& also_active, const std::set<std::string>& repeating);

 private:
  struct Counters {
    model::Pid parent = 0;
    std::optional<model::Part> launches_unseen;  // set if it has its programs started elsewhere
    std::optional<probe::Schedule> schedule;     // if its bytes may not be read
    model::RankPulse mpi;
    sys::Instant completed_at;
    bool held_in_mpi = false;
    bool mpi_moved = false;
    bool torch_moved = false;
    int pulses = 0;
    std::optional<uint64_t> torch_operations;
    std::optional<Stir> stir;  // in this pulse, once it has been asked for
    Traffic traffic;
    std::map<model::Pid, uint64_t> mutex_waiters;  // with how often each had run when it was found
  };
  void read_recorder(const Member& member, Counters& counters, model::PartPulse& part);
  static void read_torch(const Member& member, Counters& counters, model::PartPulse& part);
  void read_proc(Member& member, Members& members, bool repeats_itself, model::PartPulse& part);
  void credit_messengers(const Member& served, model::PartPulse& part);
  void search_mutex_waiters(Members& members);
  // Returns the parts in which a launcher has ended.
  std::set<model::Part> forget_the_ended(Members& members);

  StackReading stacks_;
  TorchRanks torch_ranks_;
  std::map<model::ProcessRef, Counters> counters_;
  Monitors monitors_;
  std::optional<Connections> connections_;
  UncountedIo uncounted_io_;
  std::vector<std::pair<model::ProcessRef, model::Pid>> threads_to_search_;
  model::Pid last_searched_ = 0;
};

}  // namespace hangdog::agent
