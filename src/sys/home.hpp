// The folder that holds a user's history and recipes.
#pragma once

#include <string>

namespace hangdog::sys {

// HANGDOG_HOME, else "hangdog" in the XDG state folder. Throws std::runtime_error if no variable says where that is.
std::string hangdog_home();

}  // namespace hangdog::sys
