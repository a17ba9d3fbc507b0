// Clocks, and two ways to run something that may never return.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hangdog::sys {

using Seconds = std::chrono::duration<double>;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

// For the end of a child, which cannot be waited for with a deadline.
inline constexpr Seconds between_checks_of_a_child{0.001};

inline Instant now() { return std::chrono::steady_clock::now(); }
// Seconds since 1970. For showing to people, never for judging.
double wall_clock();
Seconds cpu_time_of_this_thread();
void sleep_for(Seconds length);
// For poll(): the whole milliseconds left, never negative.
int milliseconds_until(Instant deadline);

// Our threads count against the user's `ulimit -u`. False if we have too many, or the system allows no more.
bool start_thread(std::function<void()> work);

// Runs `work` on a thread of its own, and says whether it finished in time. If not, the thread is abandoned, so `work`
// must own all that it touches. Its exceptions are thrown here. A process with such a thread may be unable to exit.
bool finishes_within(Seconds limit, std::function<void()> work);
// The same for many, a few at a time, each with that limit. Those that have not begun by `deadline` are dropped.
std::vector<bool> finish_within(Seconds limit, std::vector<std::function<void()>> works, Instant deadline);

template <typename Work>
auto within(Seconds limit, Work work) -> std::optional<decltype(work())> {
  auto result = std::make_shared<std::optional<decltype(work())>>();
  if (!finishes_within(limit, [result, work = std::move(work)]() mutable { *result = work(); })) return std::nullopt;
  return std::move(*result);
}

// Runs `work` in a child process that holds none of our descriptors (but for standard error, if asked), and returns its
// answer; nothing if it was late or died. It is then killed and left behind. Its exceptions are thrown here as
// std::runtime_error.
std::optional<std::string> in_child(Seconds limit, const std::function<std::string()>& work, bool keep_errors = false);

}  // namespace hangdog::sys
