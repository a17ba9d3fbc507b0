// Turns the pending operations of a world into a graph of needs. Node n is rank n; later nodes stand for sets of ranks,
// for single threads, or for what no rank is to blame for.
#pragma once

#include <map>
#include <tuple>

#include "judge/mpi/graph.hpp"
#include "judge/mpi/world.hpp"

namespace hangdog::judge::mpi {

// One collective or recovery call, as all members of its communicator stand to it.
struct CollectiveCall {
  const MpiComm* comm = nullptr;
  MpiOpKind kind = MpiOpKind::collective;
  uint64_t number = 0;
  std::vector<Rank> absent;  // have not entered it
  std::vector<Rank> inside;  // have entered it and not finished
  uint64_t disputed = 0;     // the number of this or an earlier collective on which members disagree
  Node blame = 0;
  bool certain = false;
};

struct Waits {
  Graph graph;
  Node wire;                  // blamed where an operation has its match and still does not finish
  std::vector<Node> waiting;  // the ranks that wait for other ranks, rising
  RankSet outside;
  std::map<std::tuple<uint64_t, MpiOpKind, uint64_t>, CollectiveCall> collectives;

  const CollectiveCall* collective_call_of(const MpiOp* op) const;
};

// Nothing is expected of `outcasts` in a recovery, and they can expect nothing.
Waits find_waits(const World& world, const RankSet& outcasts);

// Who has entered the collective, and whether they agree. Leaves `blame` unset.
CollectiveCall survey(const World& world, const MpiComm& comm, const MpiOp& op, const RankSet& outcasts);

}  // namespace hangdog::judge::mpi
