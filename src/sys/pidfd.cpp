#include "sys/pidfd.hpp"

#include <sys/ioctl.h>

#include <cstdint>

namespace hangdog::sys {

// All of these are newer than the headers that we build with.
Fd open_pidfd(pid_t pid) {
  constexpr long pidfd_open = 434;
  return Fd(static_cast<int>(syscall(pidfd_open, pid, 0)));
}

bool send_signal(const Fd& pidfd, int signal) {
  constexpr long pidfd_send_signal = 424;
  return syscall(pidfd_send_signal, pidfd.get(), signal, nullptr, 0) == 0;
}

Fd copy_descriptor(const Fd& pidfd, int fd) {
  constexpr long pidfd_getfd = 438;
  return Fd(static_cast<int>(syscall(pidfd_getfd, pidfd.get(), fd, 0)));
}

std::optional<int> exit_status(const Fd& pidfd) {
  constexpr uint64_t wants_exit = 1 << 3;
  struct {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t exit_code;
  } info{wants_exit};
  if (ioctl(pidfd.get(), _IOWR(0xFF, 11, info), &info) != 0 || (info.mask & wants_exit) == 0) return std::nullopt;
  return info.exit_code;
}

}  // namespace hangdog::sys
