// A handle on a process that is not our child, which never comes to mean another one.
#pragma once

#include <sys/types.h>

#include <optional>

#include "sys/fd.hpp"

namespace hangdog::sys {

// Readable once the process has ended. Invalid before Linux 5.3.
Fd open_pidfd(pid_t pid);
// As wait() gives it, once the parent has collected it. Nothing before Linux 6.15.
std::optional<int> exit_status(const Fd& pidfd);
bool send_signal(const Fd& pidfd, int signal);
// A copy of one of its descriptors. Invalid before Linux 5.6, and where ptrace is refused.
Fd copy_descriptor(const Fd& pidfd, int fd);

}  // namespace hangdog::sys
