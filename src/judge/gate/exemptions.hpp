// The exemptions that a ruling has used so far.
#pragma once

#include <set>

#include "model/gate.hpp"

namespace hangdog::judge::gate {

using model::Exemption;
using Exemptions = std::set<Exemption>;

}  // namespace hangdog::judge::gate
