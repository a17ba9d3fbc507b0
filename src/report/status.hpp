// What `hangdog status` prints and writes.
#pragma once

#include <string>
#include <vector>

#include "model/job_status.hpp"

namespace hangdog::report {

using Statuses = std::vector<model::JobStatus>;

// By state, and then by the cores that they hold.
void put_the_worst_first(Statuses& jobs);

// Tasks of an array that fare alike share a line.
std::string status_text(const Statuses& jobs);
std::string status_json(const Statuses& jobs);

inline constexpr std::string_view start_of_metrics = "# HELP hangdog_";
// In Prometheus's text format.
std::string status_metrics(const Statuses& jobs, double seconds_since_1970);

}  // namespace hangdog::report
