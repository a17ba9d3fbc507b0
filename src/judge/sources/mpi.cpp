// The recorder's record is a rank's part of the domain as it stands. What is left to tell is whether the rank waits.
#include "judge/sources/sources.hpp"

namespace hangdog::judge {
namespace {

using domain::RankState;
using model::WaitKind;

RankState rank_state_of(const ThreadView& lead, const WaitGraph& graph, bool hopeful) {
  if (!waits_for_mpi(lead)) return RankState::free;
  const model::Process& process = *lead.process;
  RankState state = lead.activity == Activity::in_mpi ? RankState::blocked : RankState::polling;
  if (process.mpi && !process.mpi->any_thread_may_call) return state;
  if (process.threads_left_out > 0) state = RankState::polling;
  // The threads of a process lie side by side.
  const ThreadView* first = &lead;
  while (first != graph.threads().data() && (first - 1)->process == &process) --first;
  for (const ThreadView* other = first;
       other != graph.threads().data() + graph.threads().size() && other->process == &process; ++other) {
    if (other->activity == Activity::in_mpi || other->activity == Activity::in_pool) continue;
    if (hopeful && other->activity == Activity::waiting) continue;
    const model::Wait& wait = other->wait();
    if (!waits_for_mpi(*other) &&
        (other->activity != Activity::waiting || wait.kind == WaitKind::file || wait.kind == WaitKind::child)) {
      return RankState::free;
    }
    const bool only_its_own_threads_wake_it =
        (wait.kind == WaitKind::mutex || wait.kind == WaitKind::join || wait.kind == WaitKind::condition) &&
        !wait.timed && !wait.between_processes && other->snapshot->settled;
    if (waits_for_mpi(*other) || !only_its_own_threads_wake_it) state = RankState::polling;
  }
  return state;
}

}  // namespace

bool waits_for_mpi(const ThreadView& thread) {
  return thread.activity == Activity::in_mpi || thread.activity == Activity::polling ||
         thread.activity == Activity::runtime_idle;
}

Source ranks_of_mpi(const PartView& part, bool hopeful) {
  Source source{.world = std::vector<domain::RankView>(part.leads.size())};
  for (size_t rank = 0; rank < part.leads.size(); ++rank) {
    const ThreadView* lead = part.leads[rank];
    if (lead == nullptr) continue;
    const model::Process& process = *lead->process;
    const auto& before = process.mpi_at_the_last_look();
    source.world[rank] = {rank_state_of(*lead, part.graph, hopeful), before ? &*before : nullptr,
                          process.mpi ? &*process.mpi : nullptr, lead->call, lead->node->host};
  }
  return source;
}

}  // namespace hangdog::judge
