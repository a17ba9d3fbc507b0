// Turns the pending operations of a world into a graph of needs. Node n is rank n; later nodes stand for sets of ranks,
// for single threads, or for what no rank is to blame for.
#pragma once

#include <map>
#include <tuple>

#include "judge/domain/graph.hpp"
#include "judge/domain/world.hpp"

namespace hangdog::judge::domain {

// One collective or recovery call, as all members of its communicator stand to it.
struct CollectiveCall {
  const Comm* comm = nullptr;
  OperationKind kind = OperationKind::collective;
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
  std::map<std::tuple<uint64_t, OperationKind, uint64_t>, CollectiveCall> collectives;

  const CollectiveCall* collective_call_of(const Operation* op) const;
};

// Nothing is expected of `outcasts` in a recovery, and they can expect nothing.
Waits find_waits(const World& world, const RankSet& outcasts);

// Who has entered the collective, and whether they agree. Leaves `blame` unset.
CollectiveCall survey(const World& world, const Comm& comm, const Operation& op, const RankSet& outcasts);

}  // namespace hangdog::judge::domain
