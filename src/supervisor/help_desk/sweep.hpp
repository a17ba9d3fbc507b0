// `hangdog status`: looks at many jobs side by side, and changes nothing.
#pragma once

#include <functional>

#include "model/incident.hpp"
#include "model/job_status.hpp"

namespace hangdog::supervisor {

struct SweepOptions {
  std::vector<std::string> jobs;
  std::string user;
  bool all = false;
  model::Seconds watch{10};
  int at_once = 64;
};

// `on_progress` gets how many are done, and of how many, from any thread. Throws std::runtime_error if the jobs cannot
// be listed, or are not the caller's to look at.
std::vector<model::JobStatus> sweep(const SweepOptions& options,
                                    const std::function<void(size_t, size_t)>& on_progress);

// What the look at one job prints for the sweep.
std::string encoded_brief(const model::Incident& incident);

}  // namespace hangdog::supervisor
