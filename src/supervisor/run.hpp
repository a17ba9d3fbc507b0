// `hangdog run`: starts the job, watches it, and acts on the verdicts.
#pragma once

#include "supervisor/state/options.hpp"

namespace hangdog::supervisor {

// Returns how we must end. It throws only before the job has started.
model::Exit run(RunOptions options);

}  // namespace hangdog::supervisor
