// What in a program's input stands in the way of a resumed run with the right result. It reads the input.
#pragma once

#include "recover/plan.hpp"

namespace hangdog::recover {

// A sentence that names the line; empty if there is none.
std::string obstacle_to_resuming(const Plan& plan);

}  // namespace hangdog::recover
