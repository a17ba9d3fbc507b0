// The picture of where each rank's time goes.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "model/verdict.hpp"

namespace hangdog::report {

// Its bars. Among many ranks, neighbours share one, but never with those that hold the job back.
nlohmann::json time_use_data(const model::Verdict& verdict);

}  // namespace hangdog::report
