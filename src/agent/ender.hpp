// Ends the job's processes on this node, or those of one task, and confirms it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/members.hpp"

namespace hangdog::agent {

// Takes a few seconds at most. Returns those that outlive SIGKILL.
std::vector<model::Pid> end_processes(Members& members, const std::optional<std::string>& task);

// Rewrites a process that we have stopped with ptrace, so that its next step is to exit with `status`.
bool point_at_exit(model::Pid pid, int status);

}  // namespace hangdog::agent
