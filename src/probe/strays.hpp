// The user's processes that an earlier job or login has left behind on this node.
#pragma once

#include "model/health.hpp"

namespace hangdog::probe {

// Those that came from another job than `job_id`, or from none and are busy or big; the busiest first.
std::vector<model::Stray> find_strays(const std::string& job_id, const std::vector<std::string_view>& job_variables);

}  // namespace hangdog::probe
