// The folder that holds a user's history and recipes.
#pragma once

#include <string>

#include "sys/deadline.hpp"

namespace hangdog::sys {

// A home folder that takes longer to answer is on a mount in trouble.
constexpr Seconds home_limit{2};

// HANGDOG_HOME, else "hangdog" in the XDG state folder. Throws std::runtime_error if no variable says where that is.
std::string hangdog_home();

}  // namespace hangdog::sys
