// Open MPI passes none of the job's variables to nodes that it reaches by ssh, but for those with its own prefix.
#pragma once

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {

// Repeats the mark under that prefix.
void mark_ranks_of_open_mpi(sys::Environment& variables);
// Whether it is told to use ssh, where it would otherwise use the scheduler.
bool has_open_mpi_use_ssh(const Names& command, const sys::Environment& variables);
// Has its daemons start with the `added` variables.
void carry_over_ssh(const sys::Environment& added, sys::Environment& variables);

}  // namespace hangdog::scheduler
