#include "probe/stack/stop_guard.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <csignal>

#include "sys/process.hpp"

namespace hangdog::probe::stack {
namespace {

// Whether the guard allows a stop at any time from the program's first moments on.
bool is_ever_stoppable(const std::vector<std::string>& command, sys::Seconds within) {
  const sys::Started child = sys::start({command});
  const sys::Instant deadline = sys::now() + within;
  EXPECT_EQ(sys::exec_error(child, deadline), 0);
  StopGuard guard;
  bool allowed = false;
  while (!allowed && sys::now() < deadline) allowed = guard.may_stop(child.pid, child.pid);
  kill(child.pid, SIGKILL);
  waitpid(child.pid, nullptr, 0);
  return allowed;
}

TEST(StopGuard, SparesAYoungThreadInItsFirstLargeRead) {
  EXPECT_FALSE(is_ever_stoppable({"/bin/dd", "if=/dev/urandom", "of=/dev/null", "bs=96M"}, sys::Seconds(0.5)));
}

TEST(StopGuard, LetsAYoungThreadThatComputesBeStopped) {
  EXPECT_TRUE(is_ever_stoppable({"/bin/sh", "-c", "while :; do :; done"}, sys::Seconds(30)));
}

}  // namespace
}  // namespace hangdog::probe::stack
