// Operations match, or a message was sent, and yet nothing arrives.
#include <fmt/core.h>

#include <set>

#include "judge/mpi/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::mpi {
namespace {

std::string advice_on_transport(const World& world, const RankSet& ranks) {
  std::set<std::string_view> hosts;
  for (const Rank rank : ranks.ids()) {
    if (hosts.size() < 2) hosts.insert(world[rank].host);
  }
  return hosts.size() > 1
             ? "The program's calls match, so suspect the network between these nodes, or MPI's choice of interface. "
               "Run `hangdog check`, try other nodes, and send this report to the administrators."
             : "The program's calls match, so suspect the MPI library or its transport. Try another MPI or transport, "
               "and send this report to the administrators.";
}

}  // namespace

std::optional<model::Finding> find_network(const Standstill& standstill) {
  if (!standstill.wire) return std::nullopt;
  const World& world = standstill.world;
  model::Finding finding{.cause = model::Cause::network};
  std::vector<Rank> ends;
  std::vector<Rank> gathered;
  for (const Rank rank : standstill.stuck) {
    for (const Need* need : standstill.needs_of(rank)) {
      if (need->blame != standstill.waits.wire) continue;
      if (is_collective(need->op->kind)) {
        gathered.push_back(rank);
        continue;
      }
      const Rank peer = need->release;
      if (ends.empty()) {
        const bool sends = is_send(need->op->kind);
        finding.summary = fmt::format("Rank {} sent a message to rank {}, but it has not arrived.", sends ? rank : peer,
                                      sends ? peer : rank);
        finding.facts.push_back(describe_wait(world, rank, need->op));
        if (world[rank].host != world[peer].host) {
          finding.facts.push_back(
              fmt::format("Rank {} runs on {}, and rank {} on {}.", rank, world[rank].host, peer, world[peer].host));
        }
      }
      ends.insert(ends.end(), {rank, peer});
    }
  }
  if (ends.empty()) {
    finding.summary =
        fmt::format("Every rank that takes part has made the same call, yet {} in {}.",
                    ranks_that(RankSet::of(gathered), "still waits", "still wait"), calls_of(world, gathered));
    finding.facts.emplace_back("Lists of counts, as in MPI_Alltoallv, were not compared: they could differ too.");
    ends = std::move(gathered);
  }
  finding.culprits.ranks = RankSet::of(std::move(ends));
  finding.advice.push_back(advice_on_transport(world, finding.culprits.ranks));
  return finding;
}

model::Finding explain_endless_finalize(const RankSet& waiting) {
  return {.cause = model::Cause::network,
          .summary = fmt::format("Every rank has reached MPI_Finalize, yet {} in it.",
                                 ranks_that(waiting, "still waits", "still wait")),
          .advice = {"The program's own work is over, and MPI cannot shut down. Look for messages that were sent and "
                     "never received; otherwise suspect the network or the launcher."},
          .culprits = {.ranks = waiting}};
}

}  // namespace hangdog::judge::mpi
