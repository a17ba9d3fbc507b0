#include "probe/time_outs.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <ctime>

namespace hangdog::probe {
namespace {

model::Seconds seconds_in(const timespec& time) {
  return model::Seconds(static_cast<double>(time.tv_sec)) + std::chrono::nanoseconds(time.tv_nsec);
}

// The clock of a call that takes a moment rather than a length.
std::optional<clockid_t> clock_of_deadline(const Syscall& call) {
  if (call.number == SYS_clock_nanosleep && (call.arguments[1] & TIMER_ABSTIME) != 0)
    return static_cast<clockid_t>(call.arguments[0]);
  const uint32_t operation = call.arguments[1] & FUTEX_CMD_MASK;
  if (call.number != SYS_futex || operation == FUTEX_WAIT) return std::nullopt;
  const bool real_time = operation == FUTEX_LOCK_PI || (call.arguments[1] & FUTEX_CLOCK_REALTIME) != 0;
  return real_time ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

}  // namespace

bool is_timed(const Syscall& call, const Call& known) {
  return known.shape == CallShape::sleep ||
         (known.timeout_pointer >= 0 && call.arguments[known.timeout_pointer] != 0) ||
         (known.timeout_milliseconds >= 0 && static_cast<int>(call.arguments[known.timeout_milliseconds]) >= 0);
}

std::optional<model::Seconds> longest_wait(model::Pid pid, const Syscall& call, const Call& known) {
  if (known.timeout_milliseconds >= 0)
    return std::chrono::milliseconds(static_cast<int>(call.arguments[known.timeout_milliseconds]));
  if (known.timeout_pointer < 0) return std::nullopt;
  auto limit = read_value<timespec>(pid, Remote{call.arguments[known.timeout_pointer]});
  if (!limit) return std::nullopt;
  // select() alone counts in microseconds.
  if (known.shape == CallShape::select && call.number != SYS_pselect6) limit->tv_nsec = limit->tv_nsec % 1000000 * 1000;
  timespec now{};
  if (const auto clock = clock_of_deadline(call); clock && clock_gettime(*clock, &now) != 0) return std::nullopt;
  return std::max(seconds_in(*limit) - seconds_in(now), model::Seconds(0));
}

}  // namespace hangdog::probe
