// One part of the job, made ready for the causes: who is in it, and who is waited for in the end.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "judge/mpi/analysis.hpp"
#include "judge/stage.hpp"

namespace hangdog::judge {

struct GoneRank {
  const model::Node* node;
  const model::Departure* departure;
};

struct Scene {
  const model::Evidence& evidence;
  const Stage& stage;
  model::Part part;
  model::Pace pace;
  Actors cast;
  Actors roots;
  // In an MPI world:
  Actors leads;  // by rank, the thread that speaks for it; null where none is seen
  std::vector<GoneRank> gone;
  mpi::Analysis mpi;
  model::RankSet waiting_in_mpi;
  model::RankSet unseen;

  bool is_world() const { return !leads.empty(); }
  // Its place in the evidence.
  size_t index_of(const model::Node* node) const { return node - evidence.nodes.data(); }

  template <typename Test>
  Actors roots_that(Test test) const {
    return select(roots, test);
  }
  template <typename Test>
  static Actors select(const Actors& actors, Test test) {
    Actors found;
    for (const Actor* actor : actors) {
      if (test(*actor)) found.push_back(actor);
    }
    return found;
  }
};

// `hopeful` takes a sleeping thread of which nothing is known to be harmless, as after a light look.
Scene set_scene(const model::Evidence& evidence, const Stage& stage, const model::Part& part, bool hopeful);

}  // namespace hangdog::judge
