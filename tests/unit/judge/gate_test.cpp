// Each row of the gate's rule, with the hang that it still ends.
#include <gtest/gtest.h>

#include <fstream>

#include "model/signals.hpp"
#include "rulings.hpp"

namespace hangdog::judge {
namespace {

constexpr model::SignalMask usr1 = model::signal_bit(10);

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
  EXPECT_EQ(ruling_after(1e6, around_a_deadlock({conda})), "ancestor-timer") << "only its name speaks for it";
  conda.launch = model::Launch{.is_a_script = true};
  const model::Frame frame{.place = {"execute", "/lib/python3.12/site-packages/conda/cli/main_run.py", 9},
                           .python = true};
  conda.threads[0].samples = {model::Stack{.frames = {frame}}};
  EXPECT_EQ(ruling_after(1, around_a_deadlock({conda})), "closed-world");

  Processes ticking = around_a_deadlock({shell(1)});
  ticking.back().threads.push_back(sleeper(9, 0).threads[0]);
  EXPECT_EQ(ruling_after(1e6, ticking), "timer");
  ticking.back().threads.back() = helper_of("/lib/libpmix.so.2", 9, *sleeper(9, 0).threads[0].wait);
  EXPECT_EQ(ruling_after(1, ticking), "timer") << "so long a sleep may be in the user's callback";
  ticking.back().threads.back().settled = false;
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

TEST(Gate, AfterASilentExitALauncherIsGivenTimeToActOnASignal) {
  const auto ruling = [](double silence, double since_an_exit) {
    model::Evidence evidence = silent_for(silence, around_a_deadlock({shell(1)}));
    evidence.paces[{}].since_an_exit = Seconds(since_an_exit);
    return ruling_on(evidence);
  };
  EXPECT_EQ(ruling(1e6, 31), "too-soon");
  EXPECT_EQ(ruling(1e6, 61), "closed-world");
  // That was the command before the launcher's.
  EXPECT_EQ(ruling(2, 3), "closed-world");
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

TEST(Gate, APoolsThreadThatHasWokenHasHadWork) {
  Process stuck = lost_wakeup(1);
  stuck.threads.push_back(helper_of("/lib/libgomp.so.1", 2, {WaitKind::condition, "futex"}));
  stuck.threads.back().settled = false;
  EXPECT_EQ(ruling_after(61, {stuck}), "woke");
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

TEST(Gate, ALargeMessageToOneselfIsNeverLost) {
  Process rank = receiving(0, 0, 1);
  rank.mpi->threads[0].call = "MPI_Sendrecv";
  rank.mpi->ops.push_back({model::OperationKind::send, model::world_comm, 0, 0, 8'000'000, 1, rank.pid});
  rank.mpi->comms[0].channels = {{0, {.count = 1}}};
  EXPECT_EQ(ruling_after(1e6, {rank}), "working");
  // With no receive it is a deadlock.
  rank.mpi->threads[0].call = "MPI_Send";
  rank.mpi->ops.erase(rank.mpi->ops.begin());
  EXPECT_EQ(ruling_after(1e6, {rank}), "closed-world");
}

TEST(Gate, ARankWithMoreRequestsThanTheRecordHoldsMayBeSearchingThem) {
  const auto ruling = [](size_t posted_ahead) {
    Process receiver = receiving(0, 1, 2);
    Process sender = receiving(1, 0, 2);
    sender.mpi->comms[0].channels = {{0, {.count = 1}}};
    receiver.mpi->ops.insert(receiver.mpi->ops.end(), posted_ahead,
                             {model::OperationKind::receive, model::world_comm, 1, 2, 8});
    return ruling_after(1e6, {receiver, sender});
  };
  EXPECT_EQ(ruling(4000), "broken-part");
  EXPECT_EQ(ruling(4096), "unread");
}

TEST(Gate, AProofDoesNotShowThatALargeCollectiveStandsStill) {
  const auto ruling = [](double silence, int64_t bytes, std::optional<Seconds> data_still_for) {
    Process gathering = receiving(1, 0, 2);
    gathering.mpi->threads[0].call = "MPI_Gatherv";
    gathering.mpi->ops[0] = {model::OperationKind::collective, model::world_comm, -1, -1, bytes, 1, gathering.pid};
    gathering.mpi->comms[0].collectives = 1;
    gathering.data_still_for = data_still_for;
    return ruling_after(silence, {receiving(0, 1, 2), gathering});
  };
  EXPECT_EQ(ruling(1, 8, std::nullopt), "closed-world");
  EXPECT_EQ(ruling(1e6, model::any_value, std::nullopt), "too-soon");
  EXPECT_EQ(ruling(1e6, model::any_value, Seconds(0)), "too-soon");
  EXPECT_EQ(ruling(3, model::any_value, Seconds(3)), "closed-world");
  EXPECT_EQ(ruling(9, 100'000'000, Seconds(9)), "too-soon");
  EXPECT_EQ(ruling(11, 100'000'000, Seconds(11)), "closed-world");
}

TEST(Gate, AProofDoesNotShowThatALargeSendStandsStill) {
  const auto ruling = [](double silence, int64_t bytes, std::optional<Seconds> data_still_for) {
    Process sender = receiving(1, 0, 2);
    sender.mpi->ops.push_back({model::OperationKind::send, model::world_comm, 0, 5, bytes, 1});
    sender.mpi->comms[0].channels = {{0, {.count = 1, .tags = 5, .squares = 25}}};
    sender.data_still_for = data_still_for;
    return ruling_after(silence, {receiving(0, 1, 2), sender});
  };
  EXPECT_EQ(ruling(1, 8, std::nullopt), "closed-world");
  EXPECT_EQ(ruling(1e6, 100'000'000, Seconds(0)), "too-soon");
  EXPECT_EQ(ruling(9, 100'000'000, Seconds(9)), "too-soon");
  EXPECT_EQ(ruling(11, 100'000'000, Seconds(11)), "closed-world");
}

TEST(Gate, ARankInFinalizeMayStillSendFromACallback) {
  const auto ruling = [](Seconds data_still_for) {
    Process finishing = receiving(1, 0, 2);
    finishing.mpi->threads[0].call = "MPI_Finalize";
    finishing.mpi->pulse.phase = model::RankPhase::finalizing;
    finishing.mpi->ops.clear();
    Process receiver = receiving(0, 1, 2);
    receiver.data_still_for = data_still_for;
    return ruling_after(3, {receiver, finishing});
  };
  EXPECT_EQ(ruling(Seconds(0)), "too-soon");
  EXPECT_EQ(ruling(Seconds(3)), "closed-world");
}

TEST(Gate, AnAlarmThatCannotBeReadVetoesWhereAScriptWouldGoOn) {
  const auto without_recorder = [](Process& one) { one.exposure->alarm_unread = true; };
  EXPECT_EQ(ruling_after(1e6, {shell(1), changed(lost_wakeup(2, 1), without_recorder)}), "unread");
  const Process reader = process(3, on(ChannelKind::pipe, {2}), 1);
  EXPECT_EQ(ruling_after(1e6, {shell(1), changed(lost_wakeup(2), without_recorder), reader}), "unread") << "an orphan";
  EXPECT_EQ(ruling_after(61, {shell(1), lost_wakeup(2), reader}), "closed-world");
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
