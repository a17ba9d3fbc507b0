// Running a helper on other nodes of an allocation, beside the job and at no cost to it.
#pragma once

#include <string>
#include <vector>

#include "scheduler/allocation.hpp"

namespace hangdog::scheduler {

// Whether one launch can serve several hosts. Such a launcher also passes our variables on; with the others, a secret
// has to go by standard input, or by the variables all the same where there is none (PBS).
bool launches_many(const Allocation& allocation);
bool passes_input(const Allocation& allocation);

// One copy of `command` on each of `hosts`.
sys::Launch remote_launch(const Allocation& allocation, const std::vector<std::string>& hosts,
                          const std::vector<std::string>& command);

}  // namespace hangdog::scheduler
