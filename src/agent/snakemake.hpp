// Which of Snakemake's jobs a process runs, by the log that Snakemake keeps open.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/identity.hpp"

namespace hangdog::agent {

// Of the jobs that the log shows as running, the one whose files and wildcards `command` names. Empty if in doubt.
// Nothing if it may be joined to others by a pipe or a service, and so cannot be judged or ended by itself.
std::optional<model::WorkflowRule> snakemake_job_in(std::string_view log, std::string_view command);

// It reads the job's files, so it can block.
std::optional<model::WorkflowRule> read_snakemake_job(model::Pid snakemake, const std::vector<std::string>& command);

}  // namespace hangdog::agent
