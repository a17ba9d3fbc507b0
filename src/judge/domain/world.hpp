// Looking things up in the ranks of one world.
#pragma once

#include <string_view>
#include <vector>

#include "judge/domain/analysis.hpp"
#include "model/calls.hpp"

namespace hangdog::judge::domain {

using model::Comm;
using model::is_collective_call;
using model::Observation;
using model::only_if;
using model::Operation;
using model::OperationKind;
using model::Rank;
using model::RankSet;
using World = std::vector<RankView>;

inline bool is_rank(const World& world, int64_t rank) { return rank >= 0 && rank < static_cast<int64_t>(world.size()); }

// It has finished its work, and makes no more calls.
bool has_finalized(const RankView& view);
// It will never send or receive again.
inline bool has_departed(const RankView& view) { return view.state == RankState::gone || has_finalized(view); }
inline bool has_died(const RankView& view) { return view.state == RankState::gone && !has_finalized(view); }
inline bool is_alive(const RankView& view) { return view.state != RankState::gone && view.state != RankState::unseen; }
inline bool is_in_call(const RankView& view) {
  return view.state == RankState::blocked || view.state == RankState::polling;
}
// Blocked in the very same calls at both looks, with nothing unrecorded.
bool stands_still(const RankView& view);

// It makes calls that return at once. A blocked rank whose other threads may act has the state `polling` too.
bool really_polls(const RankView& view);
// The call that it is in, or polls with; the name of its runtime if that is not known.
std::string_view call_of(const RankView& view);
inline bool is_collective(OperationKind kind) {
  return kind == OperationKind::collective || kind == OperationKind::recovery;
}
inline bool is_send(OperationKind kind) {
  return kind == OperationKind::send || kind == OperationKind::synchronous_send;
}
inline bool is_receive(OperationKind kind) { return kind == OperationKind::receive || kind == OperationKind::probe; }

const Comm* comm_of(const RankView& view, uint64_t id);
// Null unless the rank's counts on that communicator can be relied on.
const Comm* exact_comm_of(const RankView& view, uint64_t id);
// Null if the rank has not entered it, or it is too long ago.
const model::Collective* collective_of(const Comm& comm, uint64_t number);

template <typename Visit>
void for_each_member(const World& world, const Comm& comm, Visit visit) {
  for (const auto& run : *comm.members) {
    int64_t rank = run.first;
    for (int32_t i = 0; i < run.count && is_rank(world, rank); ++i, rank += run.stride) visit(static_cast<Rank>(rank));
  }
}

template <typename Test>
RankSet ranks_where(const World& world, Test test) {
  RankSet ranks;
  for (Rank rank = 0; is_rank(world, rank); ++rank) {
    if (test(world[rank])) ranks.add(rank);
  }
  return ranks;
}

}  // namespace hangdog::judge::domain
