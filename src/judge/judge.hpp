// Is it moving, and if not, why? Values in, verdict out: no clock and no I/O.
#pragma once

#include "model/evidence.hpp"

namespace hangdog::judge {

model::Verdict judge(const model::Evidence& evidence);

// After a light look: whether a deep one might find a proof, or ranks that were left behind.
bool is_worth_a_deep_look(const model::Evidence& evidence);

}  // namespace hangdog::judge
