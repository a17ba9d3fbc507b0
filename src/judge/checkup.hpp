// Which nodes fail, or stand out from the others.
#pragma once

#include "model/health.hpp"

namespace hangdog::judge {

// `allocated`: a scheduler gave these nodes to the job, so the user's leftovers there are in its way.
model::Checkup judge_health(std::vector<model::Health> nodes, bool allocated);

// Keeps only the problems that an earlier round found too. A busy machine is slow now and then.
void confirm(model::Checkup& checkup, const model::Checkup& earlier);

}  // namespace hangdog::judge
