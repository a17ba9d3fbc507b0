// Whether all of a job or task is in view. To have seen nothing is not to have seen silence.
#pragma once

#include <optional>

#include "judge/assessment.hpp"

namespace hangdog::judge::gate {

// A node, rank or launcher's programs that cannot be seen. A node that is known to be lost is no gap.
std::optional<model::Veto> gap_in_view(const model::Evidence& evidence, const Assessment& assessment);

// A launcher that only waits for the programs it has started, as against one that has yet to start them.
bool has_launched(const ThreadView& launcher, const PartView& part);

}  // namespace hangdog::judge::gate
