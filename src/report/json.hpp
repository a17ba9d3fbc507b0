// report.json, and what --json prints.
#pragma once

#include <string>

#include "model/incident.hpp"

namespace hangdog::report {

std::string json_report(const model::Incident& incident);

}  // namespace hangdog::report
