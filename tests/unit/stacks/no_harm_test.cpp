#include <sys/wait.h>

#include <csignal>

#include "probe/loop_proof.hpp"
#include "probe/stack/capture.hpp"
#include "subject.hpp"

namespace hangdog::stacks_test {
namespace {

// The program exits at the first call that fails or is cut short.
void expect_survives_looks(const std::vector<std::string>& command, double seconds) {
  const Subject subject(command);
  probe::StackReader reader;
  size_t samples = 0;
  for (const auto end = in_seconds(seconds); (sys::now() < end || samples == 0) && subject.is_alive();) {
    samples += subject.look(reader, 3).threads.at(0).samples.size();
  }
  EXPECT_TRUE(subject.is_alive()) << "after " << samples << " samples";
}

class EachTimedCall : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(NoHarm, EachTimedCall, testing::Values("epoll_wait", "sigtimedwait", "recv"));

TEST_P(EachTimedCall, WhileItStaysBlocked) {
  expect_survives_looks({program("calls"), GetParam(), "900000000", "0"}, 0.2);
}

TEST_P(EachTimedCall, WhileItKeepsEntering) {
  expect_survives_looks({program("calls"), GetParam(), "50", "5000"}, 0.5);
}

// The reader seldom meets this race, so stop the thread wherever it is.
TEST_P(EachTimedCall, AStopInsideTheCallRepeatsIt) {
  if (!probe::stack::processor().can_repeat_calls) GTEST_SKIP() << "this processor cannot repeat a call";
  const Subject subject({program("calls"), GetParam(), "50", "100"});
  const auto map = probe::read_memory_map(subject.pid());
  for (int stop = 0; stop < 300; ++stop) {
    const auto capture = probe::stack::capture_running(subject.pid(), subject.pid(), map, in_seconds(20));
    ASSERT_EQ(capture.outcome, probe::stack::Capture::Outcome::taken) << "at stop " << stop;
    sys::sleep_for(sys::Seconds(0.0001));
  }
}

class EachTransfer : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(NoHarm, EachTransfer, testing::Values("write", "send"));

TEST_P(EachTransfer, BackToBackIsNeverCutShort) { expect_survives_looks({program("calls"), GetParam(), "0", "0"}, 1); }

TEST_P(EachTransfer, BetweenWorkIsNeverCutShort) {
  expect_survives_looks({program("calls"), GetParam(), "0", "10000"}, 1);
}

TEST(NoHarm, AStoppedProcessStaysStopped) {
  const Subject subject({program("waits_O0"), "spin"});
  subject.await_work();
  kill(subject.pid(), SIGSTOP);
  ASSERT_TRUE(eventually([&] { return subject.state() == 'T'; }));
  EXPECT_THAT(functions(subject.main_stack()), testing::IsSupersetOf({"spin", "main"}));
  EXPECT_EQ(subject.state(), 'T');
  // As when the signal comes just before our own stop.
  probe::stack::capture_running(subject.pid(), subject.pid(), {}, in_seconds(20));
  EXPECT_TRUE(eventually([&] { return subject.state() == 'T'; }));
}

[[noreturn]] void look_until_killed(model::Pid pid, const probe::MemoryMap& map, bool with_steps) {
  while (true) {
    probe::stack::capture_running(pid, pid, map, in_seconds(5));
    if (with_steps) probe::loops_for_ever(pid, map, in_seconds(5));
  }
}

TEST(NoHarm, TheJobRunsOnWhenWeAreKilledAtAnyMoment) {
  const Subject subject({program("loops"), "memory"});
  const auto map = probe::read_memory_map(subject.pid());
  for (int round = 0; round < 60; ++round) {
    const pid_t reader = fork();
    if (reader == 0) look_until_killed(subject.pid(), map, round % 2 == 0);
    sys::sleep_for(sys::Seconds(0.0007 * round));
    kill(reader, SIGKILL);
    waitpid(reader, nullptr, 0);
    ASSERT_TRUE(eventually([&] { return subject.status("TracerPid") == 0; }));
  }
  subject.await_work();
  EXPECT_TRUE(subject.is_alive());
}

}  // namespace
}  // namespace hangdog::stacks_test
