// Reads what a running GNU parallel was told, and which processes it has started.
#pragma once

#include "agent/identify.hpp"
#include "model/gnu_parallel.hpp"

namespace hangdog::agent {

// From its command line, and from the variables and files that hold more. It reads those files once, at its start, and
// they may be changed or removed afterwards. So this is for when it is first met, at that `age`.
model::ParallelOptions read_options_of_parallel(const Newcomer& parallel, model::Seconds age);
// Whether a process with these variables has the mark that `parent` would give its tasks if it were GNU parallel.
bool is_marked_by(model::Pid parent, const probe::Variables& variables);

}  // namespace hangdog::agent
