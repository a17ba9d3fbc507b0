// The user's --notify command.
#pragma once

#include "model/job_status.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {

// What is known of the job goes into variables, so that no shell reads it as a command.
sys::Launch notification(const std::string& shell_command, const model::JobStatus& job);

}  // namespace hangdog::supervisor
