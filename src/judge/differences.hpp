// What sets the culprit ranks apart from the others.
#pragma once

#include <vector>

#include "judge/part_view.hpp"

namespace hangdog::judge {

// The most telling first. What differs on every rank is left out.
std::vector<model::Difference> find_differences(const PartView& part, const model::RankSet& culprits);

}  // namespace hangdog::judge
