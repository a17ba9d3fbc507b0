// What `check` prints.
#pragma once

#include <string>
#include <vector>

#include "model/health.hpp"

namespace hangdog::report {

std::vector<std::string> hosts_to_avoid(const model::Checkup& checkup);
// 40 lines at most.
std::string checkup_text(const model::Checkup& checkup);
std::string checkup_json(const model::Checkup& checkup);

}  // namespace hangdog::report
