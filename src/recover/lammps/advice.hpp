// Words on how to resume a LAMMPS run, for its own input.
#pragma once

#include "recover/plan.hpp"

namespace hangdog::recover::lammps {

inline constexpr const char* name_of_the_copy = "in.resume";

// What to change in a copy of the input, and why.
std::string changes_in_words(const Plan& plan);
// A line of shell that writes that copy.
std::string line_that_copies(const Plan& plan);
// The whole command that goes on from `checkpoint`, with that copy or with an input that needs no change.
std::vector<std::string> resuming_command(const Plan& plan, const std::string& checkpoint);

}  // namespace hangdog::recover::lammps
