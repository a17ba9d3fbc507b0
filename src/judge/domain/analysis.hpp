// Who waits for whom within one communication domain, and whether its own calls are the end of the chain. Nothing here
// knows a runtime: judge/sources/ describes the ranks, and model/calls.cpp their calls. What a rank does outside its
// calls, and how long to wait before acting, are left to the rest of the judge.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/domain.hpp"
#include "model/verdict.hpp"

namespace hangdog::judge::domain {

enum class RankState {
  blocked,  // waits inside a call, and none of its other threads could make one
  polling,  // polls and does nothing else; it may give up by itself, so it is no part of a proof
  free,     // anything else that lives: it computes, sleeps, is stopped, or is held up below its runtime
  gone,     // known to have ended
  unseen,   // no agent can see it
};

// What is asked of every rank, even where the answer is no for all. The states of a large world lie far apart, and each
// trip through them takes long.
struct RankFlags {
  explicit RankFlags(const model::RankRecord* state);
  bool finalizes = false;  // it has finished its work
  bool tolerates_failures = false;
  bool knows_of_failures = false;
  bool has_unfinished_files = false;
  bool counts_messages = true;
};

struct RankView {
  RankState state = RankState::unseen;
  const model::RankRecord* before = nullptr;  // at the previous look, if there was one
  const model::RankRecord* now = nullptr;     // null without a recorder; for a rank that is gone, its last state
  std::string_view call_on_stack;             // from the stack, if it is in one
  std::string_view host;
  model::Exit exit;
  RankFlags flags{now};
  std::string_view runtime = "MPI";
  // How much its call looks like the usual course of the program. It decides between sides of the same size.
  int32_t routine = 0;
};

struct Analysis {
  model::RankSet awaited;  // free or unseen ranks that the blocked and polling ones wait for in the end
  model::RankSet outside;  // ranks that wait for something beyond this world: spawned ranks, a parent, a port
  // Set where some ranks wait for no free rank and nothing outside, or where ranks were left behind (ULFM).
  // It has ranks and paths as culprits; the caller adds hosts and pids.
  std::optional<model::Finding> finding;
  model::RankSet stuck;                // every rank that `finding` holds up
  std::vector<model::Rank> waits_for;  // by rank: one of those that it waits for directly, or -1
};

// `world` is indexed by rank.
Analysis analyse(const std::vector<RankView>& world);

}  // namespace hangdog::judge::domain
