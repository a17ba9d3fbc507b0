// What can reach a process from outside its own code: signals, timers, limits, and the kernel acting for it.
#pragma once

#include "model/snapshot.hpp"
#include "probe/descriptors.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe {

// Sets `exposure`, `has_alarm` and `traced`. `exposure` stays empty if any of it cannot be read.
void read_exposure(model::Process& process, const MemoryMap& map, Descriptors& descriptors);

}  // namespace hangdog::probe
