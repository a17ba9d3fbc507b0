// `hangdog why`: watches a running job for a moment, and changes nothing.
#pragma once

#include <string>

#include "model/stored.hpp"

namespace hangdog::supervisor {

// All three throw std::runtime_error, with a line for the user, where they could not look.
model::Saved why_process(model::Pid pid, model::Seconds watch);
// From anywhere. It has why_job_here() run on a live node of the job. With no name, it takes the user's one running
// job.
model::Saved why_job(const std::string& name, model::Seconds watch);
model::Saved why_job_here(const std::string& name, model::Seconds watch);

}  // namespace hangdog::supervisor
