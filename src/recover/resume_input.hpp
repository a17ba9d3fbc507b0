// For a program that resumes only through its input: the text of a copy that does.
#pragma once

#include <string>

#include "recover/plan.hpp"

namespace hangdog::recover {

// By the plan's file for that, or else by the text of the checkpoint.
std::optional<int64_t> steps_done(const Plan& plan, const std::string& checkpoint_text);

// The input, or the checkpoint where that is an input itself.
std::string source_of_the_copy(const Plan& plan, const std::string& checkpoint);
// Reads that.
std::string resuming_input(const Plan& plan, const std::string& checkpoint);

}  // namespace hangdog::recover
