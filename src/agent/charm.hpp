// The callbacks that Charm++'s scheduler holds. An idle rank runs them with no message, on a timer or to poll.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probe/memory_map.hpp"

namespace hangdog::agent {

// The names of all but the scheduler's own, and an empty one for any that cannot be read. Nothing if the program has
// no such scheduler. It reads the program's file, so it can block.
std::optional<std::vector<std::string>> read_charm_callbacks(model::Pid pid, const probe::MemoryMap& map);

}  // namespace hangdog::agent
