// Finds what held up each process group. Pure, and with no words for users.
#pragma once

#include <vector>

#include "logs/process_groups.hpp"

namespace hangdog::logs {

struct Holdup {
  // From the most telling to the least.
  enum class Sign {
    differs,      // another operation or size under the same number
    behind,       // has not enqueued what the others have
    missed,       // PyTorch names it
    silent,       // never reported
    out_of_step,  // waits under another number
    none,
  };

  const ProcessGroup* group = nullptr;
  Sign sign = Sign::none;
  model::RankSet ranks;         // in the job
  model::IdSet ranks_in_group;  // in place of those, where the input does not tell them
  model::RankSet waiting;
  model::RankSet too_many_silent;
  std::optional<int64_t> number;  // of the operation in question
  bool even_split = false;        // `ranks` has both sides, since neither is the smaller
};

// One for each group in which something is amiss, the most telling first.
std::vector<Holdup> find_holdups(const ProcessGroups& groups, const Standings& standings);

// What the rank did under that number, if that is known.
const Operation* operation_at(const Standing& standing, std::optional<int64_t> number);

}  // namespace hangdog::logs
