#include "probe/file_locks.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {

// A line reads "1: POSIX ADVISORY WRITE 812 08:01:5531 0 EOF". Those of its waiters follow, with "->" after the number.
std::optional<Pid> holder_listed_for(Pid waiter, uint64_t file, std::string_view locks) {
  const std::string inode = fmt::format(":{}", file);
  Pid holder = 0;
  for (const auto line : model::split(locks, '\n')) {
    const auto fields = model::words(line);
    if (fields.size() < 7) continue;
    const bool waits = fields[1] == "->";
    const Pid named = model::to_number<Pid>(fields[waits ? 5 : 4]).value_or(0);
    if (!waits) holder = named;
    if (waits && named == waiter && fields[6].ends_with(inode)) return holder;
  }
  return std::nullopt;
}

std::optional<Pid> holder_awaited_by(Pid waiter, Pid pid, int fd) {
  const auto facts = cached_facts(proc_path(pid, fmt::format("fd/{}", fd)));
  if (!facts) return std::nullopt;
  return holder_listed_for(waiter, facts->inode, sys::read_file("/proc/locks").value_or(""));
}

bool holds_a_lease(Pid pid, int fd) { return model::contains(fdinfo_of(pid, fd), " LEASE "); }

}  // namespace hangdog::probe
