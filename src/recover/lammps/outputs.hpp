// The files that a LAMMPS run writes step by step, and the step of its restart files.
#pragma once

#include "recover/lammps/input.hpp"

namespace hangdog::recover::lammps {

std::optional<int64_t> step_of_checkpoint(const std::string& path);

// What each frame of this dump starts with. Empty if its file cannot be cut back by that.
std::string frame_start_of(const Command& dump);
// The file that takes the log of the last run; empty for none.
std::string log_of(const LaunchLine& line, const std::vector<Command>& commands);
// The dumps and the log that can be cut back.
std::vector<AppendRule> stepwise_outputs(const LaunchLine& line, const std::vector<Command>& commands);

}  // namespace hangdog::recover::lammps
