#include "judge/part_view.hpp"

#include <set>

#include "judge/sources/sources.hpp"

namespace hangdog::judge {
namespace {

using domain::RankState;
using model::WaitKind;

// No more than this is believed of a world's size, which comes from the job.
constexpr int32_t largest_world = 1 << 24;

// How well the thread speaks for its rank, which may also have a wrapper, helpers and side threads.
int claim_to_lead(const ThreadView& thread) {
  const model::Process& process = *thread.process;
  const int of_process = process.forked && !process.torch   ? 0
                         : process.mpi || process.torch     ? 3
                         : process.uses_mpi                 ? 2
                         : thread.waits_in(WaitKind::child) ? 0
                                                            : 1;
  return of_process * 4 + (waits_for_mpi(thread) || thread.activity == Activity::in_collective ? 2 : 0) +
         (thread.is_main() ? 1 : 0);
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
  return ranks == part.leads.size() && !part.waiting_ranks.empty();
}

// A worker that a rank of PyTorch has left behind keeps its connections open, so that the others notice nothing.
bool is_left_over(const ThreadView& lead, const model::Departure& departure, model::Runtime runtime) {
  return runtime != model::Runtime::mpi && !lead.process->torch && lead.activity != Activity::in_collective &&
         lead.process->pid != departure.pid;
}

void analyse_world(PartView& part, bool hopeful) {
  Source source = describe_ranks(part, hopeful);
  std::vector<domain::RankView>& world = source.world;
  part.runtime = source.runtime;
  for (size_t rank = 0; rank < world.size(); ++rank) {
    if (world[rank].state == RankState::blocked || world[rank].state == RankState::polling)
      part.waiting_ranks.add(static_cast<model::Rank>(rank));
  }
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Departure& departure : node.departed) {
      const auto rank = static_cast<size_t>(departure.identity.rank);
      if (departure.identity.part != part.key || rank >= world.size()) continue;
      // A wrapper may end before the program that it started, or after it. The program is what counts.
      const ThreadView* lead = part.leads[rank];
      if ((lead != nullptr && !is_left_over(*lead, departure, part.runtime) &&
           (!departure.mpi || lead->process->mpi)) ||
          (world[rank].state == RankState::gone && !departure.mpi))
        continue;
      const model::RankRecord* last = departure.mpi && part.runtime == model::Runtime::mpi ? &*departure.mpi : nullptr;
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
  part.domain = domain::analyse(world);
  if (part.runtime != model::Runtime::mpi) revise_for_runtime(part);
}

// With no ranks to go by, processes in a collective wait for those that run the same command and are in none.
void keep_the_absent(Threads& start) {
  std::set<const model::Process*> waiting;
  std::set<std::string_view> programs;
  for (const ThreadView* thread : start) {
    if (thread->activity != Activity::in_collective) continue;
    waiting.insert(thread->process);
    programs.insert(thread->process->program);
  }
  Threads absent = PartView::select(start, [&](const ThreadView& thread) {
    const auto is_its_child = [&](const model::Process* process) { return process->parent == thread.process->pid; };
    return programs.contains(thread.process->program) && !waiting.contains(thread.process) &&
           !(thread.waits_in(WaitKind::child) && std::ranges::any_of(waiting, is_its_child));
  });
  if (!absent.empty()) start = std::move(absent);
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
           (part.waiting_ranks.empty() || part.domain.awaited.contains(thread.rank()));
  });
  if (start.empty() && !part.is_world()) start = part.threads;
  if (!part.is_world()) keep_the_absent(start);
  part.roots = graph.culprits_from(start);
  if (part.roots.empty()) part.roots = graph.roots_from(start);
  // It shares its workers' locks and pipes, and so stands in a circle with them.
  const auto only_awaits_workers = [&](const ThreadView* thread) {
    return thread->duty() == model::PoolDuty::awaits_results && !graph.busy_workers_of(*thread).empty();
  };
  if (!std::ranges::all_of(part.roots, only_awaits_workers)) std::erase_if(part.roots, only_awaits_workers);
  if (!key.task.empty()) part.ends = graph.roots_from(start);
  const auto is_monitor = [](const ThreadView* thread) { return thread->process->monitor; };
  for (Threads* threads : {&part.roots, &part.ends}) {
    if (!std::ranges::all_of(*threads, is_monitor)) std::erase_if(*threads, is_monitor);
  }
  return part;
}

}  // namespace hangdog::judge
