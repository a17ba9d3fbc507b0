// A thread's registers and the top of its stack, at one moment.
#pragma once

#include "probe/stack/memory.hpp"
#include "probe/stack/processor.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe::stack {

struct Capture {
  enum class Outcome { taken, running, gone, refused, traced, late };
  Outcome outcome = Outcome::gone;
  Registers registers;
  StackCopy stack;
  bool nan = false;
};

// Touches nothing, and so can take only a thread that is blocked or stopped.
Capture capture_blocked(model::Pid pid, model::Pid tid, const MemoryMap& map);
// Stops the thread to copy. If it has not stopped by the deadline, it is let go as soon as it does.
Capture capture_running(model::Pid pid, model::Pid tid, const MemoryMap& map, sys::Instant deadline);

}  // namespace hangdog::probe::stack
