// What pictures.js draws from. Every list and string is bounded, and the culprits are the last to be left out.
#pragma once

#include <string>

#include "model/incident.hpp"

namespace hangdog::report {

// JSON with no '<' in it, fit for a script element.
std::string pictures_json(const model::Incident& incident, const model::Evidence& evidence);

}  // namespace hangdog::report
