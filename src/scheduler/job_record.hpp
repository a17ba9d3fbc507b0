// What hangdog leaves with the scheduler, where no job script can lose it.
#pragma once

#include <string>

#include "scheduler/allocation.hpp"

namespace hangdog::scheduler {

// The files to which the scheduler sends the batch script's output and errors, in that order. None outside a batch job.
std::vector<std::string> output_files(const Allocation& allocation);

// These two throw std::runtime_error, with the scheduler's complaint.
// Puts "hangdog: `mark`" after the user's own comment in Slurm's record, in place of an earlier mark.
void mark_job(const Allocation& allocation, const std::string& mark);
// Of an array, this task alone.
void cancel_job(const Allocation& allocation);
// "scancel", "33_2". Empty without a scheduler.
std::vector<std::string> cancel_command(const Allocation& allocation);

}  // namespace hangdog::scheduler
