// Whether a blocked system call has a time-out, and how long that is.
#pragma once

#include <optional>

#include "model/duration.hpp"
#include "probe/calls.hpp"
#include "probe/stacks.hpp"

namespace hangdog::probe {

bool is_timed(const Syscall& call, const Call& known);
// Of a timed call: the time to its deadline, or else its whole time-out. Nothing if that cannot be read.
std::optional<model::Seconds> longest_wait(model::Pid pid, const Syscall& call, const Call& known);

}  // namespace hangdog::probe
