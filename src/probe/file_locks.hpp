// Who holds the lock that a process waits for, from /proc/locks, and who holds a lease.
#pragma once

#include <optional>

#include "model/stack.hpp"

namespace hangdog::probe {

// What the kernel lists for the lock of an open file description, which no one process owns.
inline constexpr model::Pid no_process = -1;

// The holder under whose lock the kernel lists `waiter`, for the file that `pid` has open as `fd`. Nothing if it lists
// no such wait, as where a file server keeps the locks: what is held on this node may then be another range.
std::optional<model::Pid> holder_awaited_by(model::Pid waiter, model::Pid pid, int fd);
// The same, from the inode of the file and the text of /proc/locks.
std::optional<model::Pid> holder_listed_for(model::Pid waiter, uint64_t file, std::string_view locks);

// Opening that file would break the lease, and the signal that tells its holder so ends most programs.
bool holds_a_lease(model::Pid pid, int fd);

}  // namespace hangdog::probe
