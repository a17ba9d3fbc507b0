// Slurm's record of a job.
#pragma once

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {

Names slurm_output_files(const Allocation& allocation);
// Puts "hangdog: `mark`" after the user's own comment, in place of an earlier mark.
void mark_slurm_job(const Allocation& allocation, const std::string& mark);

}  // namespace hangdog::scheduler
