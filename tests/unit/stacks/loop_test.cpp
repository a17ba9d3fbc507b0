#include <atomic>
#include <csignal>
#include <thread>

#include "probe/loop_proof.hpp"
#include "subject.hpp"

namespace hangdog::stacks_test {
namespace {

bool is_proven(const Subject& subject, double seconds) {
  return probe::loops_for_ever(subject.pid(), probe::read_memory_map(subject.pid()), in_seconds(seconds));
}

class EndlessLoop : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Loop, EndlessLoop, testing::Values("flag", "round-off", "oscillates", "crash-handler"));

TEST_P(EndlessLoop, IsProvenAndRunsOn) {
  const Subject subject({program("loops"), GetParam()});
  subject.await_work();
  EXPECT_TRUE(is_proven(subject, 20));
  subject.await_work();
}

class HealthyLoop : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Loop, HealthyLoop,
                         testing::Values("access", "clock", "cycles", "registers", "float-registers", "memory",
                                         "handler", "thread", "shared", "mapped-file"));

TEST_P(HealthyLoop, IsNotProvenAndRunsOn) {
  const Subject subject({program("loops"), GetParam()});
  subject.await_work();
  EXPECT_FALSE(is_proven(subject, 0.6));
  subject.await_work();
}

TEST(Loop, SuspendingTheJobInMidProofLeavesNoTrap) {
  const Subject subject({program("loops"), "memory"});
  std::atomic<bool> done = false;
  std::thread scheduler([&] {
    for (int round = 0; !done; ++round) {
      kill(subject.pid(), SIGSTOP);
      sys::sleep_for(sys::Seconds(0.0002));
      kill(subject.pid(), SIGCONT);
      sys::sleep_for(sys::Seconds(0.001 * (round % 20)));
    }
  });
  for (const auto end = in_seconds(1.5); sys::now() < end;) EXPECT_FALSE(is_proven(subject, 1));
  done = true;
  scheduler.join();
  subject.await_work();
}

}  // namespace
}  // namespace hangdog::stacks_test
