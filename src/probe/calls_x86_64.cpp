#include <sys/syscall.h>

#include "probe/calls.hpp"

namespace hangdog::probe {

std::span<const Call> processor_calls() {
  using enum CallShape;
  static constexpr Call calls[] = {
      {SYS_open, "open", on_path},       {SYS_creat, "open", on_path},
      {SYS_stat, "stat", on_path},       {SYS_lstat, "stat", on_path},
      {SYS_access, "access", on_path},   {SYS_mkdir, "mkdir", on_path},
      {SYS_rmdir, "rmdir", on_path},     {SYS_unlink, "unlink", on_path},
      {SYS_rename, "rename", on_path},   {SYS_link, "link", on_path},
      {SYS_chmod, "chmod", on_path},     {SYS_readlink, "readlink", on_path},
      {SYS_poll, "poll", poll, -1, 2},   {SYS_epoll_wait, "epoll_wait", epoll, -1, 3},
      {SYS_select, "select", select, 4}, {SYS_vfork, "fork", vfork},
      {SYS_pause, "pause", signal},
  };
  return calls;
}

}  // namespace hangdog::probe
