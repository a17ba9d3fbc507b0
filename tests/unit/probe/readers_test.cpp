#include <gtest/gtest.h>

#include <filesystem>

#include "probe/cgroup.hpp"
#include "probe/lock_files.hpp"
#include "probe/mounts.hpp"
#include "probe/output.hpp"
#include "probe/settings.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

TEST(Mounts, TheDeepestHoldsTheFile) {
  const auto mounts =
      parse_mounts("1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:5 / /my\\040scratch rw shared:1 - nfs4 server:/s rw\n");
  EXPECT_EQ(mount_of(mounts, "/my scratch/a")->source, "server:/s");
  EXPECT_EQ(mount_of(mounts, "/my scratch2")->point, "/");
}

TEST(Cgroup, LimitsComeFromTheGroupsAboveToo) {
  std::string root = testing::TempDir() + "cgroup-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  sys::make_folder(root + "/job/task");
  sys::write_file(root + "/job/memory.max", "4096\n");
  sys::write_file(root + "/job/cpu.max", "50000 100000\n");
  sys::write_file(root + "/job/task/memory.max", "max\n");
  sys::write_file(root + "/job/task/memory.events", "oom 5\noom_kill 2\n");
  const CgroupFacts facts = read_cgroup("0::/job/task\n", root);
  std::filesystem::remove_all(root);
  EXPECT_EQ(facts.memory_limit, 4096U);
  EXPECT_EQ(facts.cpu_limit, 0.5);
  EXPECT_EQ(facts.memory_kills, 2U);
}

TEST(Cgroup, KillsAreThoseOfTheWholeJobOrAtLeastOfItsOwnStep) {
  std::string root = testing::TempDir() + "cgroup-XXXXXX";
  ASSERT_NE(mkdtemp(root.data()), nullptr);
  for (const char* version : {"", "/memory"}) sys::make_folder(root + version + "/job_7/step_batch");
  sys::write_file(root + "/job_7/memory.events", "oom_kill 3\n");
  sys::write_file(root + "/job_7/step_batch/memory.events", "oom_kill 0\n");
  sys::write_file(root + "/memory/job_7/memory.oom_control", "oom_kill_disable 0\noom_kill 0\n");
  sys::write_file(root + "/memory/job_7/step_batch/memory.oom_control", "oom_kill_disable 0\noom_kill 1\n");
  EXPECT_EQ(memory_kills_in_job("0::/job_7/step_batch\n", root), 3U);
  EXPECT_EQ(memory_kills_in_job("4:memory:/job_7/step_batch\n", root), 1U);
  std::filesystem::remove_all(root);
}

TEST(Settings, NeverHoldWhatMayBeASecret) {
  const auto settings = variables_as_settings({{"MY_THING", "hunter2"},
                                               {"UCX_TOKEN", "hunter2"},
                                               {"LD_PROXY", "me:hunter2@host"},
                                               {"OMP_NUM_THREADS", "4"},
                                               {"PMI_RANK", "3"}});
  for (const auto& entry : settings) EXPECT_EQ(entry.second.find("hunter2"), std::string::npos) << entry.first;
  EXPECT_EQ(settings.at("env:OMP_NUM_THREADS"), "4");
  EXPECT_FALSE(settings.contains("env:PMI_RANK"));
}

TEST(LockFiles, AreKnownByName) {
  for (const char* name : {"a/build.lock", "LOCK", ".lock", "db.lck", "run_lock"})
    EXPECT_TRUE(is_named_like_a_lock(name)) << name;
  for (const char* name : {"clock", "block", "lock.py", "lock/data"}) EXPECT_FALSE(is_named_like_a_lock(name)) << name;
}

TEST(LastError, IsTheTracebacksEndOrTheLastErrorLine) {
  const auto traceback = last_error_in(
      "step 1\nTraceback (most recent call last):\r\n  File \"a.py\", line 3\r\n    f()\r\nKeyError: 3\r\nstep 2\n");
  ASSERT_EQ(traceback.size(), 4U);
  EXPECT_EQ(traceback.back(), "KeyError: 3");
  EXPECT_EQ(last_error_in("10%\r\x1b[31mERROR: no mesh\x1b[0m\nbye"), std::vector<std::string>{"ERROR: no mesh"});
  EXPECT_TRUE(last_error_in("iteration 4, error: 1.5e-3\nhangdog: warning: error: x\n").empty());
}

TEST(ProgressPattern, WantsANewValueInAWholeLine) {
  ProgressPattern pattern("step ([0-9]+)");
  EXPECT_FALSE(pattern.advances("step 1"));
  EXPECT_TRUE(pattern.advances("2 at 10:00\nstep 13\r"));
  EXPECT_FALSE(pattern.advances("step 12 at 10:01\nstep 13\n"));
  EXPECT_TRUE(pattern.advances("step 14\x1b[2K"));
}

TEST(ProgressPattern, MissesNothingInALargeBlock) {
  std::string counting;
  std::string same;
  for (int step = 1; step <= 5000; ++step) {
    counting += "step " + std::to_string(step) + "\r\nenergy 1.5\n";
    same += "step 5000\n";
  }
  for (const char* text : {R"(step\s+(\d+))", R"(^step (\d+)$)", R"(\Astep (\d+)\z)"}) {
    ProgressPattern pattern(text);
    EXPECT_TRUE(pattern.advances(counting));
    EXPECT_EQ(pattern.value(), "5000");
    EXPECT_FALSE(pattern.advances(same + "step\n7\n"));
    EXPECT_TRUE(pattern.advances(std::string(same).append("step 5001\n").append(same)));
    EXPECT_TRUE(pattern.advances(counting + std::string(9000, '\n')));
    EXPECT_EQ(pattern.value(), "5000");
  }
}

TEST(Output, RepeatsOnlyIfEveryLineKeepsComing) {
  std::string same = "start\n";
  std::string counting;
  std::string interleaved;
  for (int round = 0; round < 9; ++round) {
    same += "trying\nfailed\n";
    counting += "trying\nstep " + std::to_string(round) + "\n";
    interleaved += round % 2 == 0 ? "trying\ntrying\nfailed\nfailed\n" : "trying\nfailed\ntrying\nfailed\n";
  }
  EXPECT_EQ(repeated_lines_in(same), (std::vector<std::string>{"trying", "failed"}));
  EXPECT_EQ(repeated_lines_in(same + "try").size(), 2U);
  EXPECT_EQ(repeated_lines_in(interleaved).size(), 2U);
  for (const std::string& output : {counting, same + "done\n", same + "....", std::string("a\na\na\n"), std::string()})
    EXPECT_TRUE(repeated_lines_in(output).empty()) << output;
}

TEST(Output, ARanksTracebackGivesTheInnermostLineOfTheUsers) {
  const auto places = exceptions_of_ranks_in(
      "[rank2]:   File \"/work/train.py\", line 40, in <module>\n"
      "[rank2]:   File \"/work/data.py\", line 7, in load\n"
      "[rank2]:   File \"/env/lib/python3.12/site-packages/torch/serialization.py\", line 9, in load\n");
  ASSERT_EQ(places.size(), 1U);
  EXPECT_EQ(places[0], std::pair(2, model::Place{"load", "/work/data.py", 7}));
}

}  // namespace
}  // namespace hangdog::probe
