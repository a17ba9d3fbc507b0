// Learning of the end of a process that is not our child.
#pragma once

#include <sys/types.h>

#include <optional>

#include "sys/fd.hpp"

namespace hangdog::sys {

// Readable once the process has ended. Invalid before Linux 5.3.
Fd open_pidfd(pid_t pid);
// As wait() gives it, once the parent has collected it. Nothing before Linux 6.15.
std::optional<int> exit_status(const Fd& pidfd);

}  // namespace hangdog::sys
