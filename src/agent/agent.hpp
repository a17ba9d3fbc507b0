// The agent of one node: it sends pulses, and does what the supervisor asks.
#pragma once

#include <string>

#include "link/line.hpp"

namespace hangdog::agent {

// Returns when the supervisor says goodbye or is gone, or when `lifeline`, if it is not -1, reaches its end.
void serve(link::Line& line, const std::string& host, int lifeline);

}  // namespace hangdog::agent
