#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "probe/stack/sampler.hpp"
#include "subject.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::stacks_test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::vector<std::string> own_functions(const model::Stack& stack) { return functions(frames_in(stack, "waits.c")); }

std::string scratch_path(const std::string& name) { return testing::TempDir() + name + std::to_string(getpid()); }

class EachBuild : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Native, EachBuild, testing::Values("waits_O0", "waits_O2", "waits_framed", "waits_static"));

TEST_P(EachBuild, ABlockedThreadIsUnwoundToItsStartAndNeverWoken) {
  const Subject subject({program(GetParam()), "block"});
  subject.await_blocked();
  const uint64_t sleeps = subject.status("voluntary_ctxt_switches");
  const auto stack = frames_in(subject.main_stack(), "waits.c");
  ASSERT_THAT(functions(stack), ElementsAre("block", "middle", "outer", "main"));
  EXPECT_EQ(stack.frames[0].place.line, line_marked("waits.c", "// block"));
  EXPECT_EQ(stack.frames[1].place.line, line_marked("waits.c", "// middle"));
  EXPECT_TRUE(stack.complete);
  EXPECT_EQ(subject.status("voluntary_ctxt_switches"), sleeps);
}

TEST_P(EachBuild, FramesOfCallsThatReturnedAreNotTakenForCallers) {
  const Subject subject({program(GetParam()), "litter"});
  subject.await_blocked();
  EXPECT_THAT(own_functions(subject.main_stack()), ElementsAre("block_over_litter", "middle", "outer", "main"));
}

TEST_P(EachBuild, NorInAFunctionThatWasCalledThroughAPointer) {
  const Subject subject({program(GetParam()), "litter-in-main"});
  subject.await_blocked();
  EXPECT_THAT(own_functions(subject.main_stack()), ElementsAre("main"));
}

TEST_P(EachBuild, UnwindsThroughASignalHandler) {
  const Subject subject({program(GetParam()), "handler"});
  subject.await_blocked();
  EXPECT_THAT(own_functions(subject.main_stack()), ElementsAre("block", "block_in_handler", "middle", "outer", "main"));
}

TEST_P(EachBuild, ARunningThreadIsSampledAlsoInsideTheVdso) {
  const Subject subject({program(GetParam()), "clock"});
  subject.await_work();
  const auto thread = subject.look(10).threads.at(0);
  ASSERT_EQ(thread.samples.size(), 10);
  for (const auto& sample : thread.samples) {
    EXPECT_THAT(own_functions(subject.named(sample)), ElementsAre("read_clock", "middle", "outer", "main"));
  }
  EXPECT_FALSE(thread.nan_in_registers);
}

TEST(Native, NoSamplesMeansNoStop) {
  const Subject subject({program("waits_O2"), "spin"});
  subject.await_work();
  const uint64_t sleeps = subject.status("voluntary_ctxt_switches");
  EXPECT_THAT(subject.look(0).threads.at(0).samples, IsEmpty());
  EXPECT_EQ(subject.status("voluntary_ctxt_switches"), sleeps);
}

TEST(Native, WherePerfIsAllowedNoSampleTakesAStop) {
  const Subject subject({program("waits_O2"), "spin"});
  subject.await_work();
  if (!probe::stack::Sampler(getpid(), false)) GTEST_SKIP() << "perf_event_open is not allowed";
  const uint64_t sleeps = subject.status("voluntary_ctxt_switches");
  EXPECT_EQ(subject.look(4).threads.at(0).samples.size(), 4);
  EXPECT_EQ(subject.status("voluntary_ctxt_switches"), sleeps);
}

TEST(Native, NotesNan) {
  const Subject subject({program("waits_O2"), "nan"});
  subject.await_work();
  EXPECT_TRUE(subject.look(3).threads.at(0).nan_in_registers);
}

TEST(Native, AThousandThreads) {
  const Subject subject({program("waits_O0"), "threads"});
  subject.await_blocked();
  const auto threads = subject.look().threads;
  ASSERT_EQ(threads.size(), 1001);
  for (const auto& thread : threads) ASSERT_TRUE(thread.samples.at(0).complete);
  EXPECT_THAT(own_functions(subject.named(threads.back().samples[0])), ElementsAre("block", "block_thread"));
}

TEST(Native, AVeryDeepStackIsCutOff) {
  const Subject subject({program("waits_O0"), "deep"});
  subject.await_blocked();
  const auto stack = subject.main_stack();
  EXPECT_EQ(stack.frames.size(), 256);
  EXPECT_EQ(stack.frames.back().place.function, "descend");
  EXPECT_FALSE(stack.complete);
}

TEST(Native, TheMainThreadMayHaveExited) {
  const Subject subject({program("waits_O0"), "no-main-thread"});
  subject.await_blocked();
  EXPECT_THAT(own_functions(subject.named(subject.look().threads.at(1).samples.at(0))), Contains("block_thread"));
}

TEST(Native, AProcessThatExitsInMidLookKeepsItsStatusForItsParent) {
  probe::StackReader reader;
  for (int round = 0; round < 30; ++round) {
    const Subject subject({program("waits_O2"), "brief"});
    subject.look(reader, 1000);
    siginfo_t end{};
    ASSERT_EQ(waitid(P_PID, subject.pid(), &end, WEXITED | WNOWAIT), 0);
    EXPECT_EQ(end.si_status, SIGALRM);
  }
}

TEST(Native, ADeletedProgramKeepsItsNames) {
  const auto copy = scratch_path("deleted");
  sys::write_file(copy, sys::read_file(program("waits_framed")).value() + "copy");
  chmod(copy.c_str(), 0700);
  const Subject subject({copy, "block"});
  unlink(copy.c_str());
  subject.await_blocked();
  EXPECT_THAT(own_functions(subject.main_stack()), ElementsAre("block", "middle", "outer", "main"));
}

TEST(Native, AProgramOnADeadMountIsUnwoundFromMemory) {
  const auto mount = scratch_path("mount");
  sys::make_folder(mount);
  {
    const Subject server({program("one_file_mount"), program("waits_O0"), mount});
    if (access((mount + "/program").c_str(), X_OK) != 0) {
      ASSERT_FALSE(sys::variable("CI")) << "FUSE is not available";
      GTEST_SKIP() << "FUSE is not available";
    }
    const Subject subject({mount + "/program", "block"});
    subject.await_blocked();
    kill(server.pid(), SIGSTOP);
    EXPECT_TRUE(eventually([&] { return server.state() == 'T'; }));
    probe::StackReader reader;
    const auto stacks = subject.look(reader);
    kill(server.pid(), SIGCONT);
    EXPECT_THAT(stacks.unseen, Contains(HasSubstr(mount + "/program does not answer")));
    EXPECT_THAT(own_functions(subject.named(stacks.threads.at(0).samples.at(0))), Contains("main"));
  }
  sys::capture({.command = {"fusermount3", "-uz", mount}}, sys::Seconds(10));
  rmdir(mount.c_str());
}

TEST(Native, RefusalIsSaid) {
  const auto answer = sys::in_child(sys::Seconds(30), [] {
    // A process that cannot dump core is closed to its own user, and so is every child that it forks.
    if (geteuid() == 0 && setuid(65534) != 0) return "cannot drop privileges";
    prctl(PR_SET_DUMPABLE, 0);
    const pid_t closed = fork();
    if (closed == 0) _exit(pause());
    const auto stacks =
        probe::StackReader().read(closed, probe::read_memory_map(closed), {{closed}, 1, in_seconds(10)});
    kill(closed, SIGKILL);
    return stacks.threads.at(0).refused && stacks.threads[0].samples.empty() ? "refused" : "allowed";
  });
  EXPECT_EQ(answer, "refused");
}

TEST(Native, ADebuggerIsNotARefusal) {
  const Subject subject({program("waits_O2"), "spin"});
  ASSERT_EQ(ptrace(PTRACE_SEIZE, subject.pid(), nullptr, nullptr), 0);
  const auto stacks = subject.look();
  EXPECT_FALSE(stacks.threads.at(0).refused);
  EXPECT_EQ(stacks.threads.at(0).samples.empty(), !probe::stack::Sampler(getpid(), false));
  if (stacks.threads.at(0).samples.empty()) {
    EXPECT_THAT(stacks.unseen, Contains(HasSubstr("debugger")));
  }
}

}  // namespace
}  // namespace hangdog::stacks_test
