#include "judge/overview.hpp"

namespace hangdog::judge {
namespace {

using model::Rank;

// Only a cycle that a picture can hold.
std::vector<Rank> short_cycle_from(Rank start, const std::vector<Rank>& waits_for) {
  constexpr size_t longest = 16;
  std::vector<Rank> path;
  for (Rank rank = start; static_cast<size_t>(rank) < waits_for.size() && path.size() <= longest;
       rank = waits_for[rank]) {
    if (const auto met = std::find(path.begin(), path.end(), rank); met != path.end()) return {met, path.end()};
    path.push_back(rank);
  }
  return {};
}

void add_waits_of_ranks(const PartView& part, model::Verdict& verdict) {
  auto& groups = verdict.groups;
  const std::vector<Rank>& waits_for = part.domain.waits_for;
  std::vector<int32_t> group_of(waits_for.size(), -1);
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const Rank rank : groups[group].ranks.ids()) {
      if (static_cast<size_t>(rank) < group_of.size()) group_of[rank] = static_cast<int32_t>(group);
    }
  }
  model::IdSet stuck_groups;
  for (Rank rank = 0; static_cast<size_t>(rank) < waits_for.size(); ++rank) {
    if (group_of[rank] < 0) continue;
    if (waits_for[rank] >= 0 && group_of[waits_for[rank]] >= 0) {
      model::IdSet& awaited = groups[group_of[rank]].waits_for;
      if (!awaited.contains(group_of[waits_for[rank]])) awaited.add(group_of[waits_for[rank]]);
    } else if (!stuck_groups.contains(group_of[rank]) && part.domain.stuck.contains(rank)) {
      stuck_groups.add(group_of[rank]);
    }
  }
  if (verdict.cause == model::Cause::deadlock && !verdict.culprits.ranks.empty())
    verdict.cycle = short_cycle_from(verdict.culprits.ranks.front(), waits_for);
  if (verdict.cause != model::Cause::collective_mismatch) return;
  // The two sides of a mismatch wait for no rank in particular, but for each other.
  for (const int32_t group : stuck_groups.ids()) {
    for (size_t other = 0; other < groups.size() && groups[group].waits_for.size() < 8; ++other) {
      if (groups[other].culprit != groups[group].culprit && (groups[other].culprit || stuck_groups.contains(other)))
        groups[group].waits_for.add(static_cast<int32_t>(other));
    }
  }
}

// Outside a world, an arrow leads to where the chain ends.
void add_waits_of_processes(const PartView& part, model::Verdict& verdict) {
  constexpr size_t most_groups = 64;
  auto& groups = verdict.groups;
  const size_t count = std::min(groups.size(), most_groups);
  const auto holds = [&](size_t group, const ThreadView& thread) {
    const model::Group& members = groups[group];
    return std::find(members.pids.begin(), members.pids.end(), thread.process->pid) != members.pids.end() &&
           std::find(members.hosts.begin(), members.hosts.end(), thread.node->host) != members.hosts.end();
  };
  for (size_t group = 0; group < count; ++group) {
    const auto first = std::find_if(part.threads.begin(), part.threads.end(),
                                    [&](const ThreadView* thread) { return holds(group, *thread); });
    if (first == part.threads.end()) continue;
    for (const ThreadView* root : part.graph.culprits_from({*first})) {
      for (size_t other = 0; other < count; ++other) {
        if (root->process != (*first)->process && holds(other, *root))
          groups[group].waits_for.add(static_cast<int32_t>(other));
      }
    }
  }
}

}  // namespace

void add_placement(const PartView& part, model::Verdict& verdict) {
  if (!part.is_world()) return;
  std::vector<model::RankSet> ranks_on(part.evidence.nodes.size());
  for (size_t rank = 0; rank < part.leads.size(); ++rank) {
    if (part.leads[rank] != nullptr) ranks_on[part.index_of(part.leads[rank]->node)].add(static_cast<Rank>(rank));
  }
  for (const GoneRank& rank : part.gone) ranks_on[part.index_of(rank.node)].add(rank.departure->identity.rank);
  for (const model::Node& node : part.evidence.nodes) {
    if (model::RankSet& ranks = ranks_on[part.index_of(&node)]; !ranks.empty())
      verdict.placement.emplace_back(node.host, std::move(ranks));
  }
  for (const model::AbsentNode& node : part.evidence.absent) {
    model::RankSet ranks;
    for (const auto& [world, there] : node.ranks) {
      if (world == part.key.world) ranks.add(there);
    }
    verdict.placement.emplace_back(node.host, ranks.empty() && part.evidence.absent.size() == 1 ? part.unseen : ranks);
  }
}

void add_waits(const PartView& part, model::Verdict& verdict) {
  if (part.is_world()) return add_waits_of_ranks(part, verdict);
  add_waits_of_processes(part, verdict);
}

}  // namespace hangdog::judge
