// The report for a terminal: 40 lines at most, at any scale.
#pragma once

#include <string>

#include "model/incident.hpp"

namespace hangdog::report {

// `folder` is where the evidence is; empty if it is nowhere.
std::string text_report(const model::Incident& incident, const std::string& folder, bool colour = false);

}  // namespace hangdog::report
