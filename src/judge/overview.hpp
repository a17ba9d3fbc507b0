// What the pictures of a report need beyond its groups: where the ranks run, and who waits for whom.
#pragma once

#include "judge/causes.hpp"

namespace hangdog::judge {

void add_placement(const PartView& part, model::Verdict& verdict);
// After the verdict has its groups and culprits.
void add_waits(const PartView& part, model::Verdict& verdict);

}  // namespace hangdog::judge
