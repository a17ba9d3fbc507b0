// How a rank died, in its launcher's own words.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/id_set.hpp"

namespace hangdog::logs {

struct Death {
  std::optional<model::Rank> rank;  // MPICH's launcher names none
  std::string host;                 // empty if none is named
  std::optional<int32_t> pid;
  int32_t signal = 0;
};

// The first death by a signal that the text names. Nothing if there is none, or if it only followed a rank's giving up
// or the scheduler's ending the job.
std::optional<Death> first_death(std::string_view end_of_output);

}  // namespace hangdog::logs
