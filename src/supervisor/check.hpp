// `check`: examines every node of the allocation.
#pragma once

#include <string>

#include "model/health.hpp"

namespace hangdog::supervisor {

// `hosts` is as for `run --hosts`.
model::Checkup check_nodes(const std::string& hosts);

}  // namespace hangdog::supervisor
