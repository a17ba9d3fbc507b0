// Proves that a process can never leave the loop that it is in.
#pragma once

#include "model/stack.hpp"
#include "probe/memory_map.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {

// True only if its whole state repeats, and it makes no system call and reads no clock, random source, shared or
// device memory, with no other thread or signal handler that could change that. Call it only for a running process
// whose memory was seen to stand still.
bool loops_for_ever(model::Pid pid, const MemoryMap& map, sys::Instant deadline);

}  // namespace hangdog::probe
