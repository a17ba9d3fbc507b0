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

void add_waits_of_ranks(const Scene& scene, model::Verdict& verdict) {
  auto& groups = verdict.groups;
  const std::vector<Rank>& waits_for = scene.mpi.waits_for;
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
    } else if (!stuck_groups.contains(group_of[rank]) && scene.mpi.stuck.contains(rank)) {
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

// Outside MPI, an arrow leads to where the chain ends.
void add_waits_of_processes(const Scene& scene, model::Verdict& verdict) {
  constexpr size_t most_groups = 64;
  auto& groups = verdict.groups;
  const size_t count = std::min(groups.size(), most_groups);
  const auto holds = [&](size_t group, const Actor& actor) {
    const model::Group& members = groups[group];
    return std::find(members.pids.begin(), members.pids.end(), actor.process->pid) != members.pids.end() &&
           std::find(members.hosts.begin(), members.hosts.end(), actor.node->host) != members.hosts.end();
  };
  for (size_t group = 0; group < count; ++group) {
    const auto first =
        std::find_if(scene.cast.begin(), scene.cast.end(), [&](const Actor* actor) { return holds(group, *actor); });
    if (first == scene.cast.end()) continue;
    for (const Actor* root : scene.stage.roots_from({*first})) {
      for (size_t other = 0; other < count; ++other) {
        if (root->process != (*first)->process && holds(other, *root))
          groups[group].waits_for.add(static_cast<int32_t>(other));
      }
    }
  }
}

}  // namespace

void add_placement(const Scene& scene, model::Verdict& verdict) {
  if (!scene.is_world()) return;
  std::vector<model::RankSet> ranks_on(scene.evidence.nodes.size());
  for (size_t rank = 0; rank < scene.leads.size(); ++rank) {
    if (scene.leads[rank] != nullptr) ranks_on[scene.index_of(scene.leads[rank]->node)].add(static_cast<Rank>(rank));
  }
  for (const GoneRank& rank : scene.gone) ranks_on[scene.index_of(rank.node)].add(rank.departure->identity.rank);
  for (const model::Node& node : scene.evidence.nodes) {
    if (model::RankSet& ranks = ranks_on[scene.index_of(&node)]; !ranks.empty())
      verdict.placement.emplace_back(node.host, std::move(ranks));
  }
  for (const model::AbsentNode& node : scene.evidence.absent) {
    model::RankSet ranks;
    for (const auto& [world, there] : node.ranks) {
      if (world == scene.part.world) ranks.add(there);
    }
    verdict.placement.emplace_back(node.host,
                                   ranks.empty() && scene.evidence.absent.size() == 1 ? scene.unseen : ranks);
  }
}

void add_waits(const Scene& scene, model::Verdict& verdict) {
  if (scene.is_world()) return add_waits_of_ranks(scene, verdict);
  add_waits_of_processes(scene, verdict);
}

}  // namespace hangdog::judge
