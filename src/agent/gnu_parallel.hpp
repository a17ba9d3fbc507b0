// Reads what a running GNU parallel was told, and which processes it has started.
#pragma once

#include "model/gnu_parallel.hpp"
#include "probe/proc.hpp"

namespace hangdog::agent {

// From its command line, and from the variables and files that hold more. Those files may be on a dead mount.
model::ParallelOptions options_of_parallel(std::span<const std::string> command, const probe::Variables& variables);
// Whether a process with these variables has the mark that `parent` would give its tasks if it were GNU parallel.
bool is_marked_by(model::Pid parent, const probe::Variables& variables);

}  // namespace hangdog::agent
