// Ranks wait for one that has died, exited or entered MPI_Finalize.
#include <fmt/core.h>

#include "judge/mpi/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::mpi {
namespace {

std::string advice_on_death(const RankSet& dead) {
  return fmt::format(
      "Look in the job's output for the last words of {}. A rank that meets an error should call MPI_Abort, which ends "
      "the whole job.",
      dead.named());
}

}  // namespace

std::optional<model::Finding> find_rank_exited(const Standstill& standstill) {
  const World& world = standstill.world;
  if (standstill.departed.empty()) return std::nullopt;
  // A death explains more than the orderly end of those that did not need the dead rank.
  std::vector<Rank> ranks = standstill.departed;
  std::erase_if(ranks, [&](Rank rank) { return !has_died(world[rank]); });
  const bool died = !ranks.empty();
  const RankSet culprits = RankSet::of(died ? ranks : standstill.departed);

  model::Finding finding{.cause = model::Cause::rank_exited, .culprits = {.ranks = culprits}};
  const std::string fate = died ? ranks_that(culprits, "has ended", "have ended")
                                : ranks_that(culprits, "has", "have") + " already gone on to MPI_Finalize";
  finding.summary =
      model::capitalised(fmt::format("{} in {}, but {}.", ranks_that(RankSet::of(standstill.stuck), "waits", "wait"),
                                     calls_of(world, standstill.stuck), fate));
  finding.facts = describe_exits(world, culprits);
  for (const Rank rank : standstill.stuck) {
    const MpiOp* op = standstill.op_of(rank);
    if (!op || is_collective(op->kind) || !culprits.contains(op->peer)) continue;
    finding.facts.push_back(describe_wait(world, rank, op));
    note_near_miss(world, rank, *op, finding);
    break;
  }
  if (died) {
    finding.advice.push_back(advice_on_death(culprits));
  } else if (finding.advice.empty()) {
    finding.advice.push_back(
        fmt::format("Either {} finished too early, as after an error or with fewer steps to do, or the waiting ranks "
                    "make a call too many. "
                    "Look for an error in the job's output, and for a condition that differs between ranks.",
                    culprits.named()));
  }
  return finding;
}

model::Finding explain_exit_before_finalize(const World& world, const RankSet& waiting, const RankSet& dead) {
  return {.cause = model::Cause::rank_exited,
          .summary = model::capitalised(fmt::format("{} in MPI_Finalize, but {} without calling it.",
                                                    ranks_that(waiting, "waits", "wait"),
                                                    ranks_that(dead, "has ended", "have ended"))),
          .facts = describe_exits(world, dead),
          .advice = {advice_on_death(dead)},
          .culprits = {.ranks = dead}};
}

}  // namespace hangdog::judge::mpi
