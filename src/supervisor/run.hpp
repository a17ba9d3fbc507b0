// `hangdog run`: starts the job, watches it, and acts on the verdicts.
#pragma once

#include <stdexcept>

#include "supervisor/state/options.hpp"

namespace hangdog::supervisor {

// The job may have run by then.
struct FailedLater : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Returns how we must end. It throws only before the job has started.
model::Exit run(RunOptions options);

}  // namespace hangdog::supervisor
