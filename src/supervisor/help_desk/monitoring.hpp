// What a sweep from cron leaves for others: notifications, and a file of metrics.
#pragma once

#include <string>
#include <vector>

#include "model/job_status.hpp"

namespace hangdog::supervisor {

// Once for each incident, which lasts until the job is seen to move, or starts again. A command that fails is run
// again by the next sweep. Throws std::runtime_error if it cannot keep its notes under HANGDOG_HOME.
void notify_of_new_incidents(const std::string& command, const std::vector<model::JobStatus>& jobs);

// Throws std::runtime_error if `path` holds something else.
void require_a_place_for_metrics(const std::string& path);
// Renamed into place, for all to read.
void write_metrics(const std::string& path, const std::vector<model::JobStatus>& jobs);

}  // namespace hangdog::supervisor
