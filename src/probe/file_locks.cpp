#include "probe/file_locks.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {

// A line reads "1: POSIX ADVISORY WRITE 812 08:01:5531 0 EOF". Those of its waiters follow, with "->" after the number.
std::optional<HeldLock> lock_listed_for(const LockWaiter& waiter, uint64_t file, std::string_view locks) {
  const std::string inode = fmt::format(":{}", file);
  HeldLock above;
  std::optional<HeldLock> found;
  for (const auto line : model::split(locks, '\n')) {
    const auto fields = model::words(line);
    if (fields.size() < 8) continue;
    const bool waits = fields[1] == "->";
    const Pid named = model::to_number<Pid>(fields[waits ? 5 : 4]).value_or(0);
    if (!waits) above = {named, std::string(line.substr(line.find(fields[1])))};
    if (!waits || named != waiter.listed_as || !fields[6].ends_with(inode)) continue;
    if (waiter.first_byte && waiter.first_byte != model::to_number<int64_t>(fields[7])) continue;
    if (found && found != above) return std::nullopt;
    found = above;
  }
  return found;
}

std::optional<HeldLock> lock_awaited_by(const LockWaiter& waiter, Pid pid, int fd) {
  const auto facts = cached_facts(proc_path(pid, fmt::format("fd/{}", fd)));
  if (!facts) return std::nullopt;
  return lock_listed_for(waiter, facts->inode, sys::read_file("/proc/locks").value_or(""));
}

bool is_held_through(Pid pid, int fd, const HeldLock& lock) {
  return model::contains(fdinfo_of(pid, fd), lock.text + "\n");
}

bool holds_a_lease(Pid pid, int fd) { return model::contains(fdinfo_of(pid, fd), " LEASE "); }

}  // namespace hangdog::probe
