#include "judge/part_view.hpp"

namespace hangdog::judge {
namespace {

using model::WaitKind;
using mpi::RankState;

// No more than this is believed of a world's size, which comes from the job.
constexpr int32_t largest_world = 1 << 24;

bool waits_for_mpi(const ThreadView& thread) {
  return thread.activity == Activity::in_mpi || thread.activity == Activity::polling ||
         thread.activity == Activity::runtime_idle;
}

// How well the thread speaks for its rank, which may also have a wrapper, helpers and side threads.
int claim_to_lead(const ThreadView& thread) {
  const model::Process& process = *thread.process;
  const int of_process = process.forked                     ? 0
                         : process.mpi                      ? 3
                         : process.uses_mpi                 ? 2
                         : thread.waits_in(WaitKind::child) ? 0
                                                            : 1;
  return of_process * 4 + (waits_for_mpi(thread) ? 2 : 0) + (thread.is_main() ? 1 : 0);
}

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

void find_leads(PartView& part, int32_t size) {
  part.leads.resize(std::min(size, largest_world));
  for (const ThreadView* thread : part.threads) {
    if (thread->rank() < 0 || thread->rank() >= largest_world) continue;
    const ThreadView*& lead = part.leads[thread->rank()];
    if (lead == nullptr || claim_to_lead(*thread) > claim_to_lead(*lead)) lead = thread;
  }
}

// If the launcher says that the nodes we see hold the whole world, a rank that is on none of them is gone.
bool holds_the_whole_world(const PartView& part) {
  std::unordered_map<const model::Node*, int32_t> ranks_on;
  for (const ThreadView* lead : part.leads) {
    if (lead != nullptr) ranks_on[lead->node] = lead->process->identity.ranks_on_node;
  }
  size_t ranks = 0;
  for (const auto& entry : ranks_on) ranks += entry.second;
  return ranks == part.leads.size() && !part.waiting_in_mpi.empty();
}

void analyse_world(PartView& part, bool hopeful) {
  std::vector<mpi::RankView> world(part.leads.size());
  for (size_t rank = 0; rank < world.size(); ++rank) {
    const ThreadView* lead = part.leads[rank];

    if (lead == nullptr) continue;
    const model::Process& process = *lead->process;
    const auto& before = process.mpi_at_the_last_look();
    world[rank] = {rank_state_of(*lead, part.graph, hopeful), before ? &*before : nullptr,
                   process.mpi ? &*process.mpi : nullptr, lead->mpi_call, lead->node->host};
    if (world[rank].state != RankState::free) part.waiting_in_mpi.add(static_cast<model::Rank>(rank));
  }
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Departure& departure : node.departed) {
      const auto rank = static_cast<size_t>(departure.identity.rank);
      if (departure.identity.part != part.key || rank >= world.size()) continue;
      // A wrapper may end before the program that it started, or after it. The program is what counts.
      const ThreadView* lead = part.leads[rank];
      if ((lead != nullptr && (!departure.mpi || lead->process->mpi)) ||
          (world[rank].state == RankState::gone && !departure.mpi))
        continue;
      const model::MpiState* last = departure.mpi ? &*departure.mpi : nullptr;
      world[rank] = {RankState::gone, last, last, "", node.host, departure.exit};
      part.gone.push_back({&node, &departure});
      part.leads[rank] = nullptr;
    }
  }
  const bool whole = part.evidence.rules.brief_watch && holds_the_whole_world(part);
  for (size_t rank = 0; rank < world.size(); ++rank) {
    if (world[rank].state != RankState::unseen) continue;
    if (whole) {
      world[rank].state = RankState::gone;
    } else {
      part.unseen.add(static_cast<model::Rank>(rank));
    }
  }
  part.mpi = mpi::analyse(world);
}

}  // namespace

PartView view_part(const model::Evidence& evidence, const WaitGraph& graph, const model::Part& key, bool hopeful) {
  const auto pace = evidence.paces.find(key);
  PartView part{evidence, graph, key, pace == evidence.paces.end() ? model::Pace{} : pace->second};
  const WaitGraph::PartThreads& members = graph.parts().at(key);
  part.threads.reserve(members.threads.size());
  for (auto [index, last] : members.threads.ranges) {
    while (index <= last) part.threads.push_back(&graph.threads()[index++]);
  }
  if (!key.world.empty()) {
    find_leads(part, members.world_size);
    analyse_world(part, hopeful);
  }
  Threads start = PartView::select(part.threads, [&](const ThreadView& thread) {
    return thread.activity != Activity::launching &&
           (part.waiting_in_mpi.empty() || part.mpi.awaited.contains(thread.rank()));
  });
  if (start.empty() && !part.is_world()) start = part.threads;
  part.roots = graph.roots_from(start);
  const auto is_monitor = [](const ThreadView* thread) { return thread->process->monitor; };
  if (!std::ranges::all_of(part.roots, is_monitor)) std::erase_if(part.roots, is_monitor);
  return part;
}

}  // namespace hangdog::judge
