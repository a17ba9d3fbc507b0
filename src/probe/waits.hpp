// What a sleeping thread waits for, read from /proc and its memory. The thread is not touched.
#pragma once

#include "model/snapshot.hpp"
#include "probe/descriptors.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe {

model::Wait read_wait(model::Pid pid, model::Pid tid, const MemoryMap& map, Descriptors& descriptors);

// The owner of the mutex that the thread waits for with no time-out. Cheap enough for a pulse.
std::optional<model::Pid> awaited_mutex_owner(model::Pid pid, model::Pid tid);

}  // namespace hangdog::probe
