
#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"

namespace hangdog::judge {
namespace {

// Adds to what judge/mpi has found the hosts, pids and threads of its culprits.
Diagnosis from_mpi(const Scene& scene) {
  Diagnosis diagnosis{*scene.mpi.finding};
  model::Culprits& culprits = diagnosis.finding.culprits;
  for (const model::Rank rank : culprits.ranks.ids()) {
    if (static_cast<size_t>(rank) < scene.leads.size() && scene.leads[rank] != nullptr)
      diagnosis.blamed.push_back(scene.leads[rank]);
  }
  model::Culprits live = culprits_of(diagnosis.blamed);
  for (const GoneRank& rank : scene.gone) {
    if (culprits.ranks.contains(rank.departure->identity.rank)) live.hosts.push_back(rank.node->host);
  }
  culprits.hosts = model::sorted_hosts(std::move(live.hosts));
  culprits.pids = std::move(live.pids);
  diagnosis.urgent = diagnosis.finding.cause == model::Cause::left_behind;
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> proven_in_mpi(const Scene& scene) {
  const auto& finding = scene.mpi.finding;
  if (!finding || !(finding->proven || finding->cause == model::Cause::left_behind)) return std::nullopt;
  return from_mpi(scene);
}

std::optional<Diagnosis> unproven_in_mpi(const Scene& scene) {
  if (!scene.mpi.finding) return std::nullopt;
  return from_mpi(scene);
}

}  // namespace hangdog::judge
