// The lines with which a user goes on from a checkpoint, once hangdog has left off. It reads the job's files.
#pragma once

#include <string>
#include <vector>

#include "recover/search.hpp"

namespace hangdog::recover {

// Lines of shell that keep a copy of what the program appends to, and set that back to the checkpoint.
std::vector<std::string> lines_that_cut_back(const Plan& plan, const Search& search);

// Those that start with a space are lines of shell. None if there is no whole checkpoint.
std::vector<std::string> lines_for_a_second_job(const Plan& plan, const Search& search);

}  // namespace hangdog::recover
