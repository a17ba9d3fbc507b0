// A mark that all of a process's descendants inherit, and keep when they clear their environment, start a session or
// lose their parent. It is a huge value of two resource limits that have no effect at that size.
#pragma once

#include <sys/types.h>

#include <string_view>

namespace hangdog::sys {

// In a child, before its exec. `mark` is the run's random token.
void take_birthmark(std::string_view mark);
bool has_birthmark(pid_t pid, std::string_view mark);

}  // namespace hangdog::sys
