// Who holds the lock that a process waits for, from /proc/locks, and who holds a lease.
#pragma once

#include <optional>
#include <string>

#include "model/stack.hpp"

namespace hangdog::probe {

// What the kernel lists for the lock of an open file description, which no one process owns.
inline constexpr model::Pid no_process = -1;

struct HeldLock {
  model::Pid holder = 0;
  std::string text;  // its kind, holder, file and range, as /proc/locks and fdinfo both give them
  bool operator==(const HeldLock&) const = default;
};

// Threads share a pid, and the locks of descriptions have none, so it takes the range to tell waiters apart.
struct LockWaiter {
  model::Pid listed_as = 0;
  std::optional<int64_t> first_byte;
};

// The lock under which the kernel lists `waiter`, for the file that `pid` has open as `fd`. Nothing if it may be one of
// several, or if no such wait is listed, as where a file server keeps the locks: what is held on this node may then be
// another range.
std::optional<HeldLock> lock_awaited_by(const LockWaiter& waiter, model::Pid pid, int fd);
// The same, from the inode of the file and the text of /proc/locks.
std::optional<HeldLock> lock_listed_for(const LockWaiter& waiter, uint64_t file, std::string_view locks);
// Whether that descriptor holds this lock, or one just like it.
bool is_held_through(model::Pid pid, int fd, const HeldLock& lock);

// Opening that file would break the lease, and the signal that tells its holder so ends most programs.
bool holds_a_lease(model::Pid pid, int fd);

}  // namespace hangdog::probe
