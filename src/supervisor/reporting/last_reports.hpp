// A copy of each job's last report under HANGDOG_HOME, for `why` once the job is over and its own folder may be gone.
#pragma once

#include <optional>
#include <string>

#include "model/stored.hpp"

namespace hangdog::supervisor {

// Drops the oldest, to stay within bounds. Throws std::runtime_error.
void keep_last_report(const model::Incident& incident);
// Throws std::runtime_error if it is damaged.
std::optional<model::Saved> last_report_of(const std::string& job);

}  // namespace hangdog::supervisor
