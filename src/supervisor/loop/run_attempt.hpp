// Runs the job's command once, under the state machine of state/attempt.hpp.
#pragma once

#include "supervisor/loop/context.hpp"
#include "supervisor/state/outcome.hpp"

namespace hangdog::supervisor {

Outcome run_attempt(const RunContext& context, std::vector<std::string> command, uint32_t number);

}  // namespace hangdog::supervisor
