// What Slurm says of jobs. All of these throw std::runtime_error, with a line for the user.
#pragma once

#include "scheduler/scheduler.hpp"

namespace hangdog::scheduler {

// One of Slurm's commands, without the user's variables that would narrow or change what it does.
sys::Launch unsteered(Names command, std::string_view prefix_of_variables);

// As `scontrol show job` does.
std::string describe_slurm_job(const std::string& name, model::Seconds limit);
// Of that description. A path runs to the end of its line.
std::string job_field(const std::string& description, const std::string& name, bool is_path = false);

QueuedJob find_slurm_job(const std::string& name, model::Seconds limit);
std::vector<QueuedJob> slurm_jobs_named(const std::string& name, model::Seconds limit);
std::vector<QueuedJob> running_slurm_jobs(std::optional<unsigned> user, model::Seconds limit);

}  // namespace hangdog::scheduler
