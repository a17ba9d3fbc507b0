// A site's wrapper, or someone's own program, may have a launcher's name and a plan of its own.
#pragma once

#include <optional>

#include "judge/assessment.hpp"

namespace hangdog::judge::gate {

// False only if what it runs and what it has started show that it is the launcher whose name it has.
bool may_be_a_namesake(const ThreadView& launcher);
// A namesake is idle only while it waits for its children, or for what they write.
std::optional<model::Veto> plan_of_a_namesake(const ThreadView& namesake);

}  // namespace hangdog::judge::gate
