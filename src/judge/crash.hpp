// A job that has ended by itself: was it by a fatal signal?
#pragma once

#include <optional>

#include "model/evidence.hpp"

namespace hangdog::judge {

// Nothing for an ordinary error exit, or for a signal that asks a program to end.
std::optional<model::Finding> find_crash(const model::Evidence& evidence);

}  // namespace hangdog::judge
