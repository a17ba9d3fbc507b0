// The user's source around the place where the culprits stand.
#pragma once

#include "model/incident.hpp"

namespace hangdog::supervisor {

// Empty if the file is not here, or does not open at once.
std::vector<model::Quote> source_around(const model::Incident& incident);

}  // namespace hangdog::supervisor
