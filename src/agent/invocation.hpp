// Reads from the first process of a task what it takes to run that task again.
#pragma once

#include "agent/identify.hpp"
#include "model/rerun.hpp"

namespace hangdog::agent {

// `line` is the shell line that its launcher was given, where that is known from the launcher's list.
model::Invocation read_invocation(const model::Task& task, const Newcomer& process, const std::string& line,
                                  bool under_run);

}  // namespace hangdog::agent
