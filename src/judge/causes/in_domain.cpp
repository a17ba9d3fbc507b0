#include "judge/causes.hpp"

#include "model/host_list.hpp"

namespace hangdog::judge {
namespace {

// Adds to what judge/domain has found the hosts, pids and threads of its culprits.
Diagnosis from_domain(const PartView& part) {
  Diagnosis diagnosis{*part.domain.finding};
  model::Culprits& culprits = diagnosis.finding.culprits;
  for (const model::Rank rank : culprits.ranks.ids()) {
    if (static_cast<size_t>(rank) < part.leads.size() && part.leads[rank] != nullptr)
      diagnosis.blamed.push_back(part.leads[rank]);
  }
  model::Culprits live = culprits_of(diagnosis.blamed);
  for (const GoneRank& rank : part.gone) {
    if (culprits.ranks.contains(rank.departure->identity.rank)) live.hosts.push_back(rank.node->host);
  }
  culprits.hosts = model::sorted_hosts(std::move(live.hosts));
  culprits.pids = std::move(live.pids);
  diagnosis.urgent = diagnosis.finding.cause == model::Cause::left_behind;
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> proven_in_domain(const PartView& part) {
  const auto& finding = part.domain.finding;
  if (!finding || !(finding->proven || finding->cause == model::Cause::left_behind)) return std::nullopt;
  return from_domain(part);
}

std::optional<Diagnosis> unproven_in_domain(const PartView& part) {
  if (!part.domain.finding) return std::nullopt;
  return from_domain(part);
}

}  // namespace hangdog::judge
