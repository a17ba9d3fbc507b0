#include "probe/calls.hpp"

#include <sys/syscall.h>

namespace hangdog::probe {

const Call* find_call(long number) {
  using enum CallShape;
  // Calls added since Linux 5.1 have one number on every processor, which older headers lack.
  constexpr long clone3 = 435;
  constexpr long openat2 = 437;
  constexpr long faccessat2 = 439;
  constexpr long epoll_pwait2 = 441;
  static constexpr Call common[] = {
      {SYS_read, "read", reads},
      {SYS_readv, "read", reads},
      {SYS_pread64, "read", reads},
      {SYS_preadv, "read", reads},
      {SYS_preadv2, "read", reads},
      {SYS_recvfrom, "recv", reads},
      {SYS_recvmsg, "recv", reads},
      {SYS_recvmmsg, "recv", reads, 4},
      {SYS_accept, "accept", reads},
      {SYS_accept4, "accept", reads},
      {SYS_copy_file_range, "copy", on_file},
      {SYS_write, "write", writes},
      {SYS_writev, "write", writes},
      {SYS_pwrite64, "write", writes},
      {SYS_pwritev, "write", writes},
      {SYS_pwritev2, "write", writes},
      {SYS_sendto, "send", writes},
      {SYS_sendmsg, "send", writes},
      {SYS_sendfile, "sendfile", writes},
      {SYS_connect, "connect", writes},
      {SYS_close, "close", on_file},
      {SYS_fsync, "fsync", on_file},
      {SYS_fdatasync, "fsync", on_file},
      {SYS_syncfs, "sync", on_file},
      {SYS_fstat, "stat", on_file},
      {SYS_fstatfs, "statfs", on_file},
      {SYS_lseek, "seek", on_file},
      {SYS_ftruncate, "truncate", on_file},
      {SYS_fallocate, "fallocate", on_file},
      {SYS_fchmod, "chmod", on_file},
      {SYS_fchdir, "chdir", on_file},
      {SYS_getdents64, "readdir", on_file},
      {SYS_execve, "exec", on_path},
      {SYS_chdir, "chdir", on_path},
      {SYS_statfs, "statfs", on_path},
      {SYS_truncate, "truncate", on_path},
      {SYS_getxattr, "getxattr", on_path},
      {SYS_lgetxattr, "getxattr", on_path},
      {SYS_openat, "open", at_path},
      {openat2, "open", at_path},
      {SYS_newfstatat, "stat", at_path},
      {SYS_statx, "stat", at_path},
      {SYS_faccessat, "access", at_path},
      {faccessat2, "access", at_path},
      {SYS_mkdirat, "mkdir", at_path},
      {SYS_unlinkat, "unlink", at_path},
      {SYS_renameat, "rename", at_path},
      {SYS_renameat2, "rename", at_path},
      {SYS_linkat, "link", at_path},
      {SYS_readlinkat, "readlink", at_path},
      {SYS_fchmodat, "chmod", at_path},
      {SYS_utimensat, "utime", at_path},
      {SYS_flock, "flock", flock},
      {SYS_fcntl, "fcntl", fcntl},
      {SYS_ioctl, "ioctl", ioctl},
      {SYS_futex, "futex", futex, 3},
      {SYS_ppoll, "poll", poll, 2},
      {SYS_pselect6, "select", select, 4},
      {SYS_epoll_pwait, "epoll_wait", epoll, -1, 3},
      {epoll_pwait2, "epoll_wait", epoll, 3},
      {SYS_wait4, "wait", wait4},
      {SYS_waitid, "wait", waitid},
      {SYS_clone, "fork", vfork},
      {clone3, "fork", vfork},
      {SYS_nanosleep, "sleep", sleep, 0},
      {SYS_clock_nanosleep, "sleep", sleep, 2},
      {SYS_restart_syscall, "sleep", sleep},  // only calls with a time-out are resumed through it
      {SYS_rt_sigsuspend, "sigsuspend", signal},
      {SYS_rt_sigtimedwait, "sigwait", signal, 2},
      {SYS_sync, "sync", sync},
      {SYS_msync, "msync", sync},
  };
  for (const auto table : {std::span<const Call>(common), processor_calls()}) {
    for (const Call& call : table) {
      if (call.number == number) return &call;
    }
  }
  return nullptr;
}

}  // namespace hangdog::probe
