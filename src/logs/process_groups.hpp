// Sorts what PyTorch's ranks said by process group, with one standing for each rank in each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "logs/standing.hpp"

namespace hangdog::logs {

struct ProcessGroup {
  std::string name;  // empty for all that name none
  std::string purpose;
  std::map<model::Rank, Standing> ranks;
  // Whether a rank in the group is the same as in the job, as far as the input shows.
  bool numbered_as_job = true;
  // Whether it shows signs of being several groups, whose counts cannot be compared.
  bool mixed = false;
};

struct ProcessGroups {
  std::vector<ProcessGroup> all;
  bool ranks_assumed = false;  // some messages give only the rank in an unnamed group
  bool some_nameless = false;  // some do not say who wrote them
};

ProcessGroups sort_into_groups(const Standings& standings);

}  // namespace hangdog::logs
