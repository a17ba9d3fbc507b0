// Each source describes the ranks of a world, in the terms of a communication domain, for one runtime.
#pragma once

#include <deque>

#include "judge/part_view.hpp"

namespace hangdog::judge {

struct Source {
  model::Runtime runtime = model::Runtime::mpi;
  std::vector<domain::RankView> world;    // by rank; those with no lead are left unseen
  std::deque<model::RankRecord> records;  // that `world` points to, where the evidence has none
};

Source ranks_of_mpi(const PartView& part, bool hopeful);
// Nothing unless some rank waits in a call of it. Stacks alone will do, so this serves JAX too.
std::optional<Source> ranks_of_torch(const PartView& part);

inline Source describe_ranks(const PartView& part, bool hopeful) {
  auto source = ranks_of_torch(part);
  return source ? std::move(*source) : ranks_of_mpi(part, hopeful);
}

bool waits_for_mpi(const ThreadView& thread);
// After the analysis: marks its observations with the runtime, and adds what is particular to that.
void revise_for_runtime(PartView& part);

}  // namespace hangdog::judge
