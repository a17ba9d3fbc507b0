// Observations as report.json and `check --json` carry them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/observation.hpp"

namespace hangdog::report {

// Its kind, and each field under its name. Null if it is of no kind.
nlohmann::ordered_json observation_json(const model::Observation& observation);
nlohmann::ordered_json observations_json(const model::Observations& observations);
nlohmann::ordered_json place_json(const std::optional<model::Place>& place);
nlohmann::ordered_json who_json(const model::Who& who);

}  // namespace hangdog::report
