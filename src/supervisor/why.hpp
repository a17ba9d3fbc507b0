// `hangdog why`: watches a running job for a moment, and changes nothing.
#pragma once

#include <string>

#include "model/stored.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {

struct Survey {
  model::Seconds length{10};
  bool brief = false;  // for `status`: with no profile, no evidence, and a short deadline
};

// A user who waits for an answer would rather hear that the scheduler is slow.
inline constexpr model::Seconds scheduler_limit{10};
// Beyond the watching time: for the inquiries into silent nodes, and for the looks.
inline constexpr model::Seconds time_to_look_from_a_node{120};
inline constexpr model::Seconds time_to_look_briefly{16};

// All three throw std::runtime_error, with a line for the user, where they could not look.
model::Saved why_process(model::Pid pid, const Survey& survey);
// From anywhere. It has why_job_here() run on a live node of the job. With no name, it takes the user's one running
// job.
model::Saved why_job(const std::string& name, const Survey& survey);
model::Saved why_job_here(const std::string& name, const Survey& survey);

// Why such a look has failed, in one line.
std::string complaint_in(const sys::Captured& answer);
// The arguments that have `why` watch in that way.
std::vector<std::string> options_for(const Survey& survey);

}  // namespace hangdog::supervisor
