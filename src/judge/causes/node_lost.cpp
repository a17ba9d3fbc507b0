#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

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
      part.is_world() ? !ranks.empty() && (part.roots.empty() || part.mpi.awaited.without(ranks) != part.mpi.awaited ||
                                           part.roots[0]->activity == Activity::starting)
                      : only_launchers;
  if (hosts.empty() || !waited_for) return std::nullopt;

  const std::string named = model::named_hosts(hosts);
  Diagnosis diagnosis = blame({}, model::Cause::node_lost,
                              fmt::format("{} stopped answering, and the rest of the job waits for {}.",
                                          model::capitalised(named), ranks.empty() ? "it" : ranks.named() + " there"));
  model::Finding& finding = diagnosis.finding;
  finding.culprits.hosts = model::sorted_hosts(hosts);
  finding.culprits.ranks = ranks;
  finding.facts.push_back(fmt::format("Nothing has come from there for {}{}.", model::spoken(silence),
                                      all_lost ? ", and nothing new can be started there" : ""));
  finding.advice.push_back(
      fmt::format("This is not your program's fault. Run again without that node (sbatch --exclude={}), and tell the "
                  "administrators.",
                  model::shell_quoted(model::compress_hosts(hosts))));
  return diagnosis;
}

}  // namespace hangdog::judge
