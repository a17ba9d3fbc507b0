#include "judge/causes.hpp"

#include "model/host_list.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> lost_node(const PartView& part) {
  std::vector<std::string> hosts;
  model::RankSet ranks;
  model::Seconds silence{};
  bool all_lost = true;
  for (const model::AbsentNode& node : part.evidence.absent) {
    if (node.absence == model::Absence::unwatched) continue;
    hosts.push_back(node.host);
    silence = std::max(silence, node.silence);
    all_lost &= node.absence == model::Absence::lost;
    for (const auto& [world, there] : node.ranks) {
      if (world == part.key.world) ranks.add(there);
    }
  }
  // Of a node that was lost before we first looked, we know only that the missing ranks must be there.
  const bool never_seen = ranks.empty();
  if (never_seen) ranks = part.unseen;
  const bool only_launchers = std::all_of(part.roots.begin(), part.roots.end(),
                                          [](const ThreadView* root) { return root->activity == Activity::launching; });
  const bool waited_for =
      part.is_world()
          ? !ranks.empty() && (part.roots.empty() || part.domain.awaited.without(ranks) != part.domain.awaited ||
                               part.roots[0]->activity == Activity::starting)
          : only_launchers;
  if (hosts.empty() || !waited_for) return std::nullopt;

  Diagnosis diagnosis = blame({}, model::Cause::node_lost, {"node-lost", {{"hosts", Hosts{hosts}}, {"ranks", ranks}}});
  model::Finding& finding = diagnosis.finding;
  finding.culprits.hosts = model::sorted_hosts(hosts);
  finding.culprits.ranks = ranks;
  finding.add({"node-silence", {{"silence", silence}, {"refuses_launches", all_lost}}});
  return diagnosis;
}

}  // namespace hangdog::judge
