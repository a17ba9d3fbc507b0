// Submitting this Slurm job's batch script again.
#pragma once

#include <string>
#include <vector>

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {

// With the same size, limits and arguments, without the `bad` nodes, and with `extra` variables. Returns the new job's
// id. Throws std::runtime_error.
std::string resubmit_slurm_job(const Allocation& allocation, std::vector<std::string> bad,
                               const sys::Environment& extra);

}  // namespace hangdog::scheduler
