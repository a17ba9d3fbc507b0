// One part of the job, made ready for the causes: who is in it, and who is waited for in the end.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "judge/domain/analysis.hpp"
#include "judge/wait_graph.hpp"

namespace hangdog::judge {

struct GoneRank {
  const model::Node* node;
  const model::Departure* departure;
};

struct PartView {
  const model::Evidence& evidence;
  const WaitGraph& graph;
  model::Part key;
  model::Pace pace;
  Threads threads;
  Threads roots;
  Threads ends;  // of a task: its roots, with those that only serve
  // In a world of ranks:
  Threads leads;  // by rank, the thread that speaks for it; null where none is seen
  std::vector<GoneRank> gone;
  model::Runtime runtime = model::Runtime::mpi;  // that its ranks wait in
  domain::Analysis domain;
  model::RankSet waiting_ranks;
  model::RankSet unseen;

  bool is_world() const { return !leads.empty(); }
  // Its place in the evidence.
  size_t index_of(const model::Node* node) const { return node - evidence.nodes.data(); }

  template <typename Test>
  Threads roots_that(Test test) const {
    return select(roots, test);
  }
  template <typename Test>
  static Threads select(const Threads& threads, Test test) {
    Threads found;
    for (const ThreadView* thread : threads) {
      if (test(*thread)) found.push_back(thread);
    }
    return found;
  }
};

// `hopeful` takes a sleeping thread of which nothing is known to be harmless, as after a light look.
PartView view_part(const model::Evidence& evidence, const WaitGraph& graph, const model::Part& key, bool hopeful);

}  // namespace hangdog::judge
