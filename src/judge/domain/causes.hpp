// The causes that lie in MPI itself, one file each, and the observations that they share.
#pragma once

#include <string>

#include "judge/domain/waits.hpp"

namespace hangdog::judge::domain {

// Ranks that no free rank can release, and where the blame for that ends.
struct Standstill {
  const World& world;
  const Waits& waits;
  const Graph::Outcome& outcome;
  std::vector<Rank> stuck;                // rising
  std::vector<Rank> departed;             // those that are waited for
  std::vector<std::vector<Rank>> cycles;  // each rising
  const CollectiveCall* dispute = nullptr;
  bool wire = false;

  // The unmet needs of a stuck rank, of all its threads.
  std::vector<const Need*> needs_of(Rank rank) const;
  // The first of them; null for a rank whose call is known from its stack alone.
  const Operation* op_of(Rank rank) const;
  bool is_in_collective(Rank rank) const;
};

std::optional<model::Finding> find_rank_exited(const Standstill& standstill);
std::optional<model::Finding> find_collective_mismatch(const Standstill& standstill);
std::optional<model::Finding> find_skipped_collective(const Standstill& standstill);
std::optional<model::Finding> find_deadlock(const Standstill& standstill);
std::optional<model::Finding> find_network(const Standstill& standstill);
std::optional<model::Finding> find_unjoined_recovery(const Standstill& standstill);

// A rank on a cycle that is in no collective, while all other members wait for it in one.
struct LoneAbsence {
  Rank rank;
  const CollectiveCall* collective;
  std::string_view call;
};
std::optional<LoneAbsence> find_lone_absence(const Standstill& standstill);

// For a world whose living ranks are all in MPI_Finalize.
model::Finding explain_exit_before_finalize(const World& world, const RankSet& waiting, const RankSet& dead);
model::Finding explain_endless_finalize(const RankSet& waiting);

// What MPI believes of failed ranks (ULFM), held against what was seen.
struct Failures {
  RankSet dead;
  RankSet left_behind;
  RankSet aborted;  // after being declared dead
};
Failures find_failures(const World& world);
std::optional<model::Finding> find_left_behind(const World& world, const Failures& failures);

// The first few of the calls that these ranks are in.
Observation calls_of(const World& world, const std::vector<Rank>& ranks);
Observation describe_wait(const World& world, Rank rank, const Operation* op);
// How those of these ranks that are gone have ended.
model::Observations describe_exits(const World& world, const RankSet& ranks);
// Adds an observation where the peer of the operation has used another tag or communicator. True if so.
bool note_near_miss(const World& world, Rank rank, const Operation& op, model::Finding& finding);

}  // namespace hangdog::judge::domain
