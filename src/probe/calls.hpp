// The system calls that can block, and where each keeps what it waits for.
#pragma once

#include <span>
#include <string_view>

namespace hangdog::probe {

enum class CallShape {
  reads,  // descriptor in argument 0
  writes,
  on_file,  // descriptor in argument 0
  on_path,  // path in argument 0
  at_path,  // folder in argument 0, path in 1
  flock,
  fcntl,
  ioctl,
  futex,
  poll,
  select,
  epoll,
  wait4,
  waitid,
  vfork,
  sleep,
  signal,
  sync,
};

struct Call {
  long number;
  std::string_view name;
  CallShape shape;
  int timeout_pointer = -1;       // the argument that is null for "no time-out"
  int timeout_milliseconds = -1;  // the argument that is negative for that
};

// Null if we do not know it.
const Call* find_call(long number);

// Those that only this processor has.
std::span<const Call> processor_calls();

}  // namespace hangdog::probe
