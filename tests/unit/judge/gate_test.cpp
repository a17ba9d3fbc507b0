// Each row of the gate's rule, with the hang that it still ends.
#include <gtest/gtest.h>

#include <fstream>

#include "evidence.hpp"
#include "judge/judge.hpp"
#include "judge/pacing.hpp"
#include "model/signals.hpp"

namespace hangdog::judge {
namespace {

using model::ChannelKind;
using model::Process;
using Processes = std::vector<Process>;

constexpr model::SignalMask usr1 = model::signal_bit(10);

// The name of the ground, or of the veto's reason.
std::string_view ruling_on(const model::Evidence& evidence) {
  const Judgement judgement = decide(evidence);
  const model::Verdict& verdict = judgement.verdict;
  EXPECT_EQ(verdict.state == State::hung, !judgement.permits.empty());
  return verdict.ground ? name_of(*verdict.ground) : verdict.veto ? name_of(verdict.veto->reason) : "moving";
}

std::string_view ruling_after(double seconds, Processes processes) {
  return ruling_on(silent_for(seconds, std::move(processes)));
}

using Names = std::vector<std::string_view>;

// Of a permit, which there must be.
Names exemptions_after(double seconds, Processes processes) {
  const model::Verdict verdict = judge(silent_for(seconds, std::move(processes)));
  EXPECT_EQ(verdict.state, State::hung);
  Names names;
  for (const model::Exemption exemption : verdict.exemptions) names.push_back(name_of(exemption));
  return names;
}

Process changed(Process one, auto change) {
  change(one);
  return one;
}

model::Wait on(ChannelKind kind, std::vector<model::Pid> peers, int fd = 5) {
  return {.kind = WaitKind::channel, .call = "read", .channels = {{kind, fd, false, "it", std::move(peers)}}};
}

Process lost_wakeup(model::Pid pid, model::Pid parent = 0) { return process(pid, {WaitKind::condition}, parent); }
Process sleeper(model::Pid pid, model::Pid parent) {
  return process(pid, {.kind = WaitKind::timer, .timed = true}, parent);
}

// Process 1 starts mpirun, whose two ranks are deadlocked.
Processes around_a_deadlock(Processes others) {
  others.push_back(idle_launcher("mpirun", 50, 1));
  for (const model::Rank rank : {0, 1}) others.emplace_back(receiving(rank, 1 - rank, 2)).parent = 50;
  return others;
}

Processes with_a_monitor(Processes others) {
  for (Process one : {shell(7, 1), named(sleeper(8, 7), "sleep")}) {
    one.monitor = one.background = true;
    others.push_back(std::move(one));
  }
  return others;
}

TEST(Gate, AProofNeedsOnlyAMomentAndAnythingElseThePatience) {
  EXPECT_EQ(ruling_after(0.1, around_a_deadlock({shell(1)})), "too-soon");
  EXPECT_EQ(ruling_after(1, around_a_deadlock({shell(1)})), "closed-world");
  EXPECT_EQ(ruling_after(59, {lost_wakeup(1)}), "moving");
  EXPECT_EQ(ruling_after(61, {lost_wakeup(1)}), "closed-world");
}

TEST(Gate, APermitNamesEveryProcessAndLapsesWithProgress) {
  model::Evidence evidence = silent_for(1, around_a_deadlock({changed(shell(1), [](auto& p) { p.started = 77; })}));
  const gate::Permit permit = decide(evidence).permits.at("");
  const auto& targets = permit.targets().at("n1");
  ASSERT_EQ(targets.size(), 4U);
  EXPECT_EQ(targets[0].process, (model::ProcessRef{1, 77}));
  EXPECT_TRUE(targets[0].stuck && !targets[1].stuck && targets[2].stuck);
  EXPECT_TRUE(permit.holds(evidence.paces));
  evidence.paces[{}].stillness = Seconds(0.6);
  EXPECT_FALSE(permit.holds(evidence.paces));
}

TEST(Gate, AThreadThatRunsIsWorkingUnlessItsCallIsOnRecord) {
  EXPECT_EQ(ruling_after(61, {in_barrier(0, 2), in_barrier(1, 2)}), "unrecorded");
  Process in_gomp = runner(1, 1);
  in_gomp.threads[0].samples = {model::Stack{{{{"/lib/libgomp.so.1"}}, {{"/app/solver"}}}, {}, true}};
  EXPECT_EQ(ruling_after(1e6, {in_gomp}), "moving");
  EXPECT_EQ(ruling_after(1, {changed(runner(1, 0), [](auto& p) { p.loops_for_ever = true; })}), "closed-world");
}

TEST(Gate, ARankWhoseMessageIsUnderWayMayBeAtWork) {
  const auto ruling = [](auto change) {
    Process sender = receiving(1, 0, 2);
    sender.mpi->comms[0].channels = {{0, {.count = 1}}};
    return ruling_after(61, {changed(receiving(0, 1, 2), change), sender});
  };
  const auto under = [](const char* module) {
    return [module](Process& rank) {
      model::Stack stack = *rank.threads[0].samples[0];
      stack.frames.insert(stack.frames.begin(), model::Frame{model::Module{module}});
      rank.threads[0].samples = {stack};
    };
  };
  EXPECT_EQ(ruling([](auto&) {}), "broken-part");
  EXPECT_EQ(ruling([](auto& rank) { rank.data_still_for = Seconds(0); }), "working");
  EXPECT_EQ(ruling([](auto& rank) { rank.data_still_for = Seconds(1); }), "too-soon");
  EXPECT_EQ(ruling(under("/app/solver")), "working");
  EXPECT_EQ(ruling(under("/app/libreduce.so")), "working");
  EXPECT_EQ(ruling(under("/lib/libucp.so.0")), "broken-part");
}

TEST(Gate, AnAncestorOrAThreadWithATimerMayHaveAPlan) {
  EXPECT_EQ(ruling_after(1e6, around_a_deadlock({sleeper(1, 0)})), "ancestor-timer");
  EXPECT_EQ(ruling_after(1e6, around_a_deadlock({shell(1), named(sleeper(2, 1), "sleep")})), "ancestor-timer");
  EXPECT_EQ(ruling_after(1e6, around_a_deadlock({changed(shell(1), [](auto& p) { p.has_alarm = true; })})),
            "ancestor-timer");
  Process conda = named(sleeper(1, 0), "conda");
  conda.command = std::vector<std::string>{"python", "conda", "run", "mpirun"};
  EXPECT_EQ(ruling_after(1, around_a_deadlock({conda})), "closed-world");

  Processes ticking = around_a_deadlock({shell(1)});
  ticking.back().threads.push_back(sleeper(9, 0).threads[0]);
  EXPECT_EQ(ruling_after(1e6, ticking), "timer");
  ticking.back().threads.back() = helper_of("/lib/libpmix.so.2", 9, *sleeper(9, 0).threads[0].wait);
  EXPECT_EQ(ruling_after(1, ticking), "closed-world");
}

TEST(Gate, ABackgroundLoopVetoes) {
  EXPECT_EQ(ruling_after(1e6, around_a_deadlock({shell(1), shell(7, 1), named(sleeper(8, 7), "sleep")})), "timer");
  EXPECT_EQ(ruling_after(1e6, around_a_deadlock(with_a_monitor({shell(1)}))), "background-loop");
  EXPECT_EQ(ruling_after(1e6, with_a_monitor({shell(1), lost_wakeup(3, 7)})), "background-loop");
  // With nothing stuck beside it, the job only waits for the loop.
  EXPECT_EQ(ruling_after(1e6, with_a_monitor({shell(1), process(3, on(ChannelKind::pipe, {7, 8}), 1)})), "timer");
  EXPECT_EQ(ruling_after(1e6, with_a_monitor({shell(1)})), "timer");
}

TEST(Gate, WhatALoopWritesHoldsOffMaxSilenceOnlyIfTheScriptMayBeWaitingForIt) {
  const auto ruling = [](bool stuck_in_background, bool learns) {
    const Process stuck = changed(lost_wakeup(2, 1), [&](auto& p) { p.background = stuck_in_background; });
    model::Evidence evidence = silent_for(1, with_a_monitor({shell(1), stuck}));
    evidence.paces[{}].stirred_for = Seconds(100);
    evidence.rules.max_silence = Seconds(90);
    evidence.rules.learns = learns;
    return ruling_on(evidence);
  };
  EXPECT_EQ(ruling(false, false), "max-silence");
  EXPECT_EQ(ruling(true, false), "background-loop");
  EXPECT_EQ(ruling(false, true), "background-loop");
}

TEST(Gate, ALauncherIsIdleOnlyByWhatItDoesNow) {
  const auto ruling = [](model::Wait wait, bool in_a_side_thread = false) {
    Processes job = around_a_deadlock({shell(1)});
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

TEST(Gate, AHelperThreadIsIdleOnlyInTheWaitsOfItsRuntime) {
  const auto ruling = [](const char* library, model::Wait wait) {
    Process stuck = lost_wakeup(1);
    stuck.threads.push_back(helper_of(library, 2, std::move(wait)));
    return ruling_after(61, {stuck});
  };
  EXPECT_EQ(ruling("/lib/libpmix.so.2", event_loop()), "closed-world");
  EXPECT_EQ(ruling("/lib/libpmix.so.2", held_up_writing("poll")), "outside");
  EXPECT_EQ(ruling("/lib/libcuda.so.1", held_up_writing()), "outside");
  EXPECT_EQ(ruling("/lib/libgomp.so.1", {WaitKind::condition, "futex"}), "closed-world");
  EXPECT_EQ(ruling("/lib/libgomp.so.1", {.kind = WaitKind::timer, .call = "sleep", .timed = true}), "unknown-wait");
  EXPECT_EQ(ruling("/lib/libgomp.so.1", {WaitKind::child, "wait"}), "unknown-wait");
}

TEST(Gate, ABrokenPartNeverRestsOnACallInWhichTheLauncherHasAPart) {
  const auto ruling = [](const char* call, model::RankPhase phase) {
    Processes ranks{receiving(0, 1, 2), receiving(1, 0, 2)};
    for (Process& rank : ranks) {
      rank.mpi->threads[0].call = call;
      rank.mpi->pulse.phase = phase;
      rank.mpi->ops.clear();
    }
    return ruling_after(1e6, ranks);
  };
  EXPECT_EQ(ruling("MPI_Finalize", model::RankPhase::finalizing), "outside");
  EXPECT_EQ(ruling("MPI_Comm_disconnect", model::RankPhase::running), "outside");
}

TEST(Gate, ALargeMessageIsGivenTheTimeThatItMayTake) {
  Process sender = receiving(1, 0, 2);
  sender.mpi->threads[0].call = "MPI_Send";
  sender.mpi->ops[0] = {model::OperationKind::send, model::world_comm, 0, 0, 2'000'000'000, 1, sender.pid};
  sender.mpi->comms[0].channels = {{0, {.count = 1}}};
  EXPECT_EQ(ruling_after(199, {receiving(0, 1, 2), sender}), "too-soon");
  EXPECT_EQ(ruling_after(201, {receiving(0, 1, 2), sender}), "broken-part");
}

TEST(Gate, AnAlarmThatCannotBeReadVetoesWhereAScriptWouldGoOn) {
  const auto without_recorder = [](Process& one) { one.exposure->alarm_unread = true; };
  EXPECT_EQ(ruling_after(1e6, {shell(1), changed(lost_wakeup(2, 1), without_recorder)}), "unread");
  EXPECT_EQ(exemptions_after(61, {changed(lost_wakeup(2), without_recorder)}), Names{"unread-alarm"});
}

TEST(Gate, ALearnedLimitEndsNothingThatComputes) {
  const auto is_ended = [](Process one, bool learns, unsigned gpu_use = 0) {
    model::Evidence evidence = silent_for(100, {std::move(one)});
    evidence.nodes[0].hardware.gpus = {{.use = gpu_use, .pids = {{1}}}};
    evidence.rules.max_silence = Seconds(90);
    evidence.rules.learns = learns;
    return !decide(evidence).permits.empty();
  };
  EXPECT_FALSE(is_ended(runner(1, 500), true));
  EXPECT_FALSE(is_ended(sleeper(1, 0), true, 100));
  EXPECT_TRUE(is_ended(runner(1, 1), true));
  EXPECT_TRUE(is_ended(runner(1, 500), false));
}

TEST(Gate, TheManualHasEveryExemption) {
  std::ifstream file(HANGDOG_SOURCE_DIR "/docs/causes.md");
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  for (int number = 0; number < model::exemption_count; ++number) {
    const std::string name(name_of(static_cast<model::Exemption>(number)));
    EXPECT_NE(manual.find("\n| `" + name + "` |"), std::string::npos) << name;
  }
}

TEST(Gate, AHandlerOpensOnlyTheEndOfTheChain) {
  const auto handles = [](Process& one) { one.exposure->signals = usr1; };
  EXPECT_EQ(ruling_after(1e6, {changed(lost_wakeup(1), handles)}), "signal");
  EXPECT_EQ(ruling_after(1e6, {changed(process(1, on(ChannelKind::pipe, {1})), handles)}), "signal");
  EXPECT_EQ(ruling_after(61, {changed(process(1, on(ChannelKind::pipe, {2})), handles), lost_wakeup(2, 1)}),
            "closed-world");
  EXPECT_EQ(ruling_after(61, {changed(process(1, {.kind = WaitKind::mutex, .owner = 1}), handles)}), "closed-world");
  Processes ranks = around_a_deadlock({shell(1), process(9, on(ChannelKind::socket, {100}), 100)});
  ranks[1].identity = ranks[3].identity;
  ranks[1].forked = true;
  std::ranges::for_each(ranks, handles);
  EXPECT_EQ(ruling_after(1, ranks), "closed-world");
}

TEST(Gate, TheSignalsOfCrashesAndRuntimesAreNoHandlers) {
  constexpr model::SignalMask gfortran = 0x41800cbc & ~model::signal_bit(12);
  EXPECT_EQ(model::unusual_signals(gfortran | model::signal_bit(2) | model::signal_bit(33)), 0U);
  EXPECT_EQ(model::unusual_signals(gfortran | usr1), usr1);
  EXPECT_EQ(model::unusual_signals(model::signal_bit(24)), model::signal_bit(24));
}

TEST(Gate, AShellIsClosedOnlyWhileItWaitsForAChild) {
  const auto ruling = [](const char* program, model::Wait wait) {
    return ruling_after(61, {named(process(1, std::move(wait)), program), lost_wakeup(2, 1)});
  };
  EXPECT_EQ(ruling("dash", {WaitKind::signal, "sigsuspend"}), "closed-world");
  EXPECT_EQ(ruling("solver", {WaitKind::signal, "sigsuspend"}), "signal");
  EXPECT_EQ(ruling("bash", on(ChannelKind::pipe, {2}, 3)), "closed-world");
  EXPECT_EQ(ruling("bash", on(ChannelKind::pipe, {2}, 0)), "signal");
}

TEST(Gate, WhatIsSharedIsClosedOnlyIfAllItsHoldersAreListedAndInside) {
  model::Wait semaphore{.kind = WaitKind::condition, .between_processes = true};
  EXPECT_EQ(ruling_after(61, {process(1, semaphore)}), "unread");
  semaphore.sharers = {{1}, {"server (pid 9)"}};
  EXPECT_EQ(ruling_after(61, {process(1, semaphore)}), "outside");
  semaphore.sharers->outsiders.clear();
  EXPECT_EQ(ruling_after(61, {process(1, semaphore)}), "closed-world");

  EXPECT_EQ(ruling_after(61, {process(1, on(ChannelKind::event, {}))}), "outside");
  const Process reader = process(1, on(ChannelKind::event, {1}));
  EXPECT_EQ(ruling_after(61, {reader}), "closed-world");
  for (const auto flag : {&model::Exposure::async_io, &model::Exposure::holds_device})
    EXPECT_EQ(ruling_after(61, {changed(reader, [&](auto& p) { (*p.exposure).*flag = true; })}), "outside");
}

TEST(Gate, ABusyGpuOpensAnyWait) {
  model::Evidence evidence = silent_for(61, {lost_wakeup(1)});
  evidence.nodes[0].hardware.gpus = {{.use = 100, .pids = {{2}}}, {.index = 1, .use = 0, .pids = {{1}}}};
  EXPECT_EQ(ruling_on(evidence), "closed-world");
  evidence.nodes[0].hardware.gpus[1].use = 3;
  EXPECT_EQ(ruling_on(evidence), "gpu-busy");
  evidence.nodes[0].hardware.gpus.clear();
  evidence.nodes[0].processes[0].exposure->gpu = model::GpuUse::device;
  EXPECT_EQ(ruling_on(evidence), "unread");
}

TEST(Gate, AStopIsEndedOnlyOnTheUsersWord) {
  Process child = lost_wakeup(2, 1);
  child.threads[0].state = model::RunState::stopped;
  model::Evidence evidence = silent_for(100, {shell(1), child});
  EXPECT_EQ(ruling_on(evidence), "stopped");
  evidence.rules.max_silence = Seconds(90);
  EXPECT_EQ(ruling_on(evidence), "max-silence");
  evidence.paces[{}].in_view_for = Seconds(89);
  EXPECT_EQ(ruling_on(evidence), "stopped");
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

TEST(Pacing, AMonitorsOutputEndsTheSilenceButNotTheStandstill) {
  Pacing pacing({});
  for (int round = 0; round < 4; ++round) {
    pacing.advance(Seconds(10));
    pacing.hear("n1", {{.processes = 1, .monitor_active = true}});
  }
  EXPECT_EQ(standstill_of(pacing.paces(), ""), Seconds(30));
  EXPECT_EQ(silence_in_view(pacing.paces(), ""), Seconds(0));
  pacing.hear("n1", {{.processes = 1, .active = true}});
  EXPECT_EQ(standstill_of(pacing.paces(), ""), Seconds(0));
}

TEST(Gate, ATaskWhoseChildIsNotInViewIsNotSilent) {
  std::vector<model::Process> processes{process(10, {WaitKind::child}), process(11, {WaitKind::timer}, 10)};
  for (model::Process& one : processes) one.identity.part.task = "step:1";
  const auto state_of_task = [&] {
    model::Evidence evidence = silent_for(600, processes);
    evidence.rules.max_silence = Seconds(100);
    return judge(evidence).tasks.at(0).state;
  };
  EXPECT_EQ(state_of_task(), model::TaskState::hung);
  processes.pop_back();
  EXPECT_EQ(state_of_task(), model::TaskState::suspect);
}

}  // namespace
}  // namespace hangdog::judge
