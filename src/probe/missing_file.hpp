// The file that a busy loop keeps asking for.
#pragma once

#include <optional>
#include <string>

#include "model/stack.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {

// The thread is never stopped. Nothing where perf_event_open is not allowed.
std::optional<std::string> find_missing_file(model::Pid pid, model::Pid tid, sys::Instant deadline);

}  // namespace hangdog::probe
