#include "probe/file_locks.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {

// A line reads "1: POSIX ADVISORY WRITE 812 08:01:5531 0 EOF".
FileLock lock_on(Pid pid, int fd) {
  const auto facts = cached_facts(proc_path(pid, fmt::format("fd/{}", fd)));
  if (!facts) return {};
  const std::string locks = sys::read_file("/proc/locks").value_or("");
  const std::string inode = fmt::format(":{}", facts->inode);
  Pid holder = 0;
  Pid heading = 0;  // the holder of the lock under which the waiters that follow are listed
  for (const auto line : model::split(locks, '\n')) {
    const auto fields = model::words(line);
    if (fields.size() < 7) continue;
    const bool waiter = fields[1] == "->";
    if (!fields[waiter ? 6 : 5].ends_with(inode)) continue;
    const Pid named = model::to_number<Pid>(fields[waiter ? 5 : 4]).value_or(0);
    if (waiter && named == pid) return {heading, true};
    if (waiter && named == -1 && holder == 0) holder = heading;
    if (!waiter) heading = named;
    if (!waiter && named > 0 && named != pid) holder = named;
  }
  return {holder};
}

}  // namespace hangdog::probe
