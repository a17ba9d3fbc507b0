// Workers that are ready to run, and get no CPU: who has it instead?
#pragma once

#include "judge/speed/reasons.hpp"

namespace hangdog::judge::speed {

// If that, rather than more work, is why they are late.
std::optional<Reason> lack_of_cpus(const Workers& laggards, const Workers& all);
// Whether or not others wait for them.
std::optional<Reason> find_crowding(const Workers& all);

// There are others, and none of them is on their nodes.
bool are_whole_nodes(const Workers& some, const Workers& others);

}  // namespace hangdog::judge::speed
