// The rules for causes and for suspicion, on made-up evidence.
#include <gtest/gtest.h>

#include "evidence.hpp"
#include "judge/judge.hpp"
#include "model/settings.hpp"
#include "observed.hpp"

namespace hangdog::judge {
namespace {

TEST(Rules, NothingIsSaidWithinThePatience) {
  EXPECT_EQ(judge(silent_for(59, {process(1, {WaitKind::condition})})).state, State::moving);
  EXPECT_EQ(judge(silent_for(61, {process(1, {WaitKind::condition})})).state, State::hung);
}

TEST(Rules, WhatMayWakeIsOnlyASuspect) {
  const model::Wait waits[] = {{.kind = WaitKind::condition, .timed = true},
                               {.kind = WaitKind::timer, .timed = true},
                               {WaitKind::file},
                               {WaitKind::unknown},
                               {WaitKind::signal},
                               {.kind = WaitKind::file_lock, .owner = 99},
                               {.kind = WaitKind::channel, .channels = {{model::ChannelKind::pipe}}}};
  for (const auto& wait : waits) EXPECT_EQ(judge(silent_for(1e6, {process(1, wait)})).state, State::suspect);
  for (const auto flag : {&model::Process::has_alarm, &model::Process::traced}) {
    model::Process flagged = process(1, {WaitKind::condition});
    flagged.*flag = true;
    EXPECT_EQ(judge(silent_for(1e6, {flagged})).state, State::suspect);
  }
  model::Process woke = process(1, {WaitKind::condition});
  woke.threads[0].settled = false;
  EXPECT_EQ(judge(silent_for(1e6, {woke})).state, State::suspect);
}

TEST(Rules, SilentComputingIsSuspectOnlyForAReason) {
  model::Evidence evidence = silent_for(1e6, {runner(1, 500)});
  EXPECT_EQ(judge(evidence).state, State::moving);
  evidence.paces[{}].outputs = 3;
  EXPECT_EQ(judge(evidence).cause, model::Cause::slow);
  const model::Verdict awaited = judge(silent_for(61, {in_barrier(0, 2), as_rank(runner(1, 2), 1, 2)}));
  EXPECT_EQ(std::pair(awaited.state, awaited.cause),
            std::pair(State::suspect, std::optional(model::Cause::endless_loop)));
  EXPECT_EQ(awaited.culprits.ranks, model::RankSet{1});
}

TEST(Rules, AMutexCycleBlamesItsMembersAndNotTheQueue) {
  model::Process threads = process(1, {.kind = WaitKind::mutex, .owner = 2});
  threads.threads.push_back(asleep(2, {.kind = WaitKind::mutex, .owner = 3}));
  threads.threads.push_back(asleep(3, {.kind = WaitKind::mutex, .owner = 2}));
  const model::Verdict verdict = judge(silent_for(2, {threads}));
  EXPECT_TRUE(verdict.state == State::hung && verdict.proven);
  EXPECT_EQ(observed<int64_t>(verdict.observations, "mutex-cycle", "threads"), 2);
  EXPECT_EQ(judge(silent_for(2, {threads, runner(9, 500)})).state, State::suspect);
  threads.threads[2].wait = model::Wait{.kind = WaitKind::mutex, .timed = true, .owner = 2};
  EXPECT_EQ(judge(silent_for(2, {threads})).state, State::moving);
}

TEST(Rules, TheChainIsFollowedToItsEnd) {
  const model::Wait lock{.kind = WaitKind::file_lock, .owner = 3};
  const model::Verdict verdict = judge(silent_for(
      61, {process(1, {WaitKind::child}), process(2, lock, 1), process(3, {.kind = WaitKind::file, .path = "/s/x"})}));
  EXPECT_EQ(verdict.cause, model::Cause::file_system);
  EXPECT_EQ(verdict.culprits.pids, std::vector<model::Pid>{3});
}

TEST(Rules, APartialViewEndsNothing) {
  model::Evidence evidence = silent_for(1e6, {in_barrier(0, 2)});
  evidence.rules.max_silence = Seconds(100);
  for (const auto absence : {model::Absence::unwatched, model::Absence::silent, model::Absence::lost}) {
    evidence.absent = {{"n2", absence, Seconds(70), {{"w", {1}}}}};
    EXPECT_EQ(judge(evidence).state, absence == model::Absence::lost ? State::hung : State::suspect);
  }
  EXPECT_EQ(judge(evidence).cause, model::Cause::node_lost);
}

TEST(Rules, ThrashingNeedsBothFaultsAndLittleMemory) {
  model::Process paging = process(1, {WaitKind::page_fault});
  paging.major_faults = 900;
  paging.resident = 1000;
  EXPECT_NE(judge(silent_for(61, {paging})).cause, model::Cause::memory);
  paging.memory.limit = 1100;
  EXPECT_EQ(judge(silent_for(61, {paging})).cause, model::Cause::memory);
}

TEST(Rules, StuckConnectionsNameTheNodeTheyShare) {
  model::Evidence evidence = silent_for(61, {in_barrier(0, 3)});
  evidence.nodes.push_back({.host = "n2", .processes = {in_barrier(1, 3)}, .interfaces = {{"10.0.0.2", "eth0"}}});
  evidence.nodes.push_back(
      {.host = "n3", .processes = {in_barrier(2, 3)}, .connections = {{102, "10.0.0.3", "10.0.0.2", false, 64}}});
  evidence.nodes[0].connections = {{100, "172.17.0.1", "10.0.0.2", true}};
  evidence.nodes[0].interfaces = {{"172.17.0.1", "docker0"}};
  const model::Verdict verdict = judge(evidence);
  EXPECT_EQ(verdict.cause, model::Cause::network);
  EXPECT_EQ(verdict.culprits.hosts, std::vector<std::string>{"n2"});
  EXPECT_EQ(observed<std::string>(verdict.observations, "interface-suspected", "interface"), "docker0");
}

TEST(Differences, LeaveOutWhatDiffersOnEveryRank) {
  std::vector<model::Process> ranks{in_barrier(0, 4), in_barrier(1, 4), in_barrier(2, 4), as_rank(runner(1, 2), 3, 4)};
  for (auto& one : ranks) {
    const std::string own = std::to_string(one.identity.rank);
    one.settings =
        model::Settings{{"cpu-affinity", own}, {"env:SEED", own}, {"env:OMP_NUM_THREADS", own == "3" ? "8" : "1"}};
  }
  for (const bool merged : {false, true}) {
    if (merged) model::merge_settings(ranks);
    const auto differences = judge(silent_for(61, ranks)).differences;
    ASSERT_EQ(differences.size(), 1U);
    EXPECT_EQ(differences[0].attribute, "env:OMP_NUM_THREADS");
  }
}

}  // namespace
}  // namespace hangdog::judge
