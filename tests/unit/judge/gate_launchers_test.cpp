// What the gate asks of launchers and relays, with the hang that each row still ends.
#include "rulings.hpp"

namespace hangdog::judge {
namespace {

TEST(Gate, ALauncherIsIdleOnlyByWhatItDoesNow) {
  const auto ruling = [](model::Wait wait, bool in_a_side_thread = false) {
    Processes job = around_a_deadlock({shell(1)});
    job[1].launch = model::Launch{.maps_its_library = true};
    if (in_a_side_thread) job[1].threads.push_back(helper_of("/lib/libevent.so", 51, {}));
    job[1].threads.back().wait = std::move(wait);
    return ruling_after(1e6, job);
  };
  for (const bool in_a_side_thread : {false, true}) {
    EXPECT_EQ(ruling(event_loop(), in_a_side_thread), "closed-world");
    EXPECT_EQ(ruling(held_up_writing(), in_a_side_thread), "outside");
    EXPECT_EQ(ruling(held_up_writing("poll"), in_a_side_thread), "outside");
    EXPECT_EQ(ruling({WaitKind::file, "open"}, in_a_side_thread), "outside");
    EXPECT_EQ(ruling(on(ChannelKind::named_pipe, {}), in_a_side_thread), "outside");
    EXPECT_EQ(ruling({WaitKind::unknown}, in_a_side_thread), "unread");
  }
  EXPECT_EQ(ruling({.kind = WaitKind::channel, .call = "poll", .timed = true}), "ancestor-timer");
  EXPECT_EQ(ruling({.kind = WaitKind::channel, .call = "poll", .timed = true}, true), "closed-world");
}

TEST(Gate, ALaunchersTimeOutVetoesWhereSomethingFollows) {
  Processes job = around_a_deadlock({shell(1)});
  job[1].launch = model::Launch{.time_out = "--timeout"};
  EXPECT_EQ(ruling_after(1e6, job), "ancestor-timer");
  job.erase(job.begin());
  EXPECT_EQ(exemptions_after(1, job), (Names{"idle-launcher", "last-time-out"}));
  job[0].threads[0].wait = model::Wait{.kind = WaitKind::timer, .call = "sleep", .timed = true};
  EXPECT_EQ(ruling_after(1e6, job), "ancestor-timer") << "a plain sleep is no time-out";
}

TEST(Gate, TheTimeOutOfAnOrphanedLauncherVetoesBesideAScript) {
  Processes job = around_a_deadlock({process(2, on(ChannelKind::pipe, {50}))});
  EXPECT_EQ(ruling_after(61, job), "closed-world");
  job[1].launch = model::Launch{.time_out = "--timeout"};
  EXPECT_EQ(ruling_after(1e6, job), "ancestor-timer");
}

TEST(Gate, AScriptFollowsRanksThatNothingTiesToTheirLauncher) {
  Processes job{shell(1), idle_launcher("aprun", 2, 1), receiving(0, 1, 2), receiving(1, 0, 2)};
  job[1].age = Seconds(100);
  job[2].age = job[3].age = Seconds(99);
  job[3].mpi.reset();
  job[3].threads = lost_wakeup(job[3].pid).threads;
  job[3].exposure->alarm_unread = true;
  EXPECT_EQ(ruling_after(1e6, job), "unread");
  job.erase(job.begin());
  EXPECT_EQ(ruling_after(1e6, job), "closed-world");
}

TEST(Gate, WhatOnlyWaitsForALauncherIsNoCore) {
  const Process tee = process(2, on(ChannelKind::pipe, {1, 50}), 1);
  Processes job{shell(1), tee, idle_launcher("mpirun", 50, 1), idle_launcher("orted", 51, 50)};
  EXPECT_EQ(ruling_after(1e6, job), "unknown-wait");
  job.push_back(lost_wakeup(52, 51));
  EXPECT_EQ(ruling_after(61, job), "closed-world");
}

TEST(Gate, ARelayIsAWaitOnTheOutsideUnlessItsOwnProcessesAreInView) {
  const auto ruling = [](const char* caller) {
    Processes job{shell(1), idle_launcher("ssh", 2, 1), lost_wakeup(3)};
    job[1].launch = model::Launch{.addresses = {"10.0.0.1:4711"}};
    job[2].launch = model::Launch{.callers = {caller}};
    return ruling_after(61, job);
  };
  EXPECT_EQ(ruling("10.0.0.1:4711"), "closed-world");
  EXPECT_EQ(ruling("10.0.0.2:4711"), "out-of-view");
  EXPECT_EQ(ruling(":4711"), "out-of-view");
}

TEST(Gate, RanksThatADaemonHasStartedBelongToTheOnlyLauncherThatCanHaveAskedForThem) {
  Processes job{shell(1), idle_launcher("aprun", 2, 1), receiving(0, 1, 2), receiving(1, 0, 2)};
  job[1].age = Seconds(100);
  job[2].age = job[3].age = Seconds(99);
  EXPECT_EQ(exemptions_after(1, job), (Names{"idle-launcher", "only-launcher-left"}));
  job.push_back(idle_launcher("aprun", 3, 1));
  EXPECT_EQ(ruling_after(1e6, job), "out-of-view");
  job.pop_back();
  job[1].age = Seconds(50);
  EXPECT_EQ(ruling_after(1e6, job), "out-of-view") << "they are older than it";
}

TEST(Gate, ADepartureCountsOnlyForItsOwnLauncher) {
  model::Evidence evidence = silent_for(100, {shell(1), idle_launcher("mpirun", 2, 1), lost_wakeup(3, 1)});
  evidence.nodes[0].departed = {{.identity = {.part = {"", "earlier"}, .rank = 0, .launched_by = 9}}};
  evidence.rules.max_silence = Seconds(90);
  EXPECT_EQ(ruling_on(evidence), "out-of-view");
  evidence.nodes[0].departed[0].identity.launched_by = 2;
  EXPECT_EQ(ruling_on(evidence), "max-silence");
  evidence.rules.max_silence.reset();
  EXPECT_EQ(ruling_on(evidence), "unknown-wait");
}

TEST(Gate, EachSrunNeedsItsOwnStepInView) {
  model::Evidence evidence = silent_for(100, {});
  evidence.paces[{}] = {.silence = Seconds(100), .stillness = Seconds(100)};
  evidence.rules.max_silence = Seconds(90);
  Processes& job = evidence.nodes[0].processes;
  const auto add_srun = [&](model::Pid pid, const char* port) {
    job.push_back(changed(idle_launcher("srun", pid), [&](auto& p) { p.launch = model::Launch{{port}}; }));
  };
  const auto add_watchdog_of = [&](model::Pid srun) {
    job.push_back(changed(idle_launcher("srun", srun + 1, srun), [](auto& p) { p.forked = true; }));
  };
  const auto add_step = [&](model::Pid pid, const char* port) {
    job.push_back(changed(sleeper(pid, 0), [&](auto& p) { p.launch = model::Launch{{}, {port}}; }));
  };
  add_srun(10, ":4711");
  EXPECT_EQ(ruling_on(evidence), "max-silence") << "its step has not been made";
  add_watchdog_of(10);
  EXPECT_EQ(ruling_on(evidence), "out-of-view");
  add_step(30, ":4710");
  EXPECT_EQ(ruling_on(evidence), "out-of-view") << "that is another's step";
  add_step(31, ":4711");
  EXPECT_EQ(ruling_on(evidence), "max-silence");
  add_srun(20, ":4712");
  add_watchdog_of(20);
  EXPECT_EQ(ruling_on(evidence), "out-of-view");
}

}  // namespace
}  // namespace hangdog::judge
