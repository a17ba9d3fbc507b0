#include <gmock/gmock.h>

#include "../judge/observed.hpp"
#include "judge/judge.hpp"
#include "report/admins.hpp"

namespace hangdog {
namespace {

using model::Cause;
using model::Seconds;
using model::State;
using Names = std::vector<std::string>;

// Three nodes, each with one rank, two GPUs and a port. Rank N has the pid 100 + N and GPU 0, and waits in a barrier.
class StillJob : public testing::Test {
 protected:
  StillJob() {
    const model::Part world{"", "world"};
    evidence.paces[world] = {.age = Seconds(9000), .silence = Seconds(400), .stillness = Seconds(400)};
    for (model::Rank rank = 0; rank < 3; ++rank) {
      model::Node& node = evidence.nodes.emplace_back(model::Node{"n" + std::to_string(rank)});
      evidence.job.hosts.push_back(node.host);
      model::Process& process = node.processes.emplace_back(model::Process{100 + rank, 1, "solver"});
      process.identity = {world, rank, 3};
      process.uses_mpi = true;
      process.threads = {{.tid = process.pid, .cpu = 1}};
      process.motion = model::Motion{1000, 1};
      process.exposure = model::Exposure{.gpu = model::GpuUse::device};
      process.data_still_for = Seconds(400);
      process.mpi = {.pulse = {model::RankPhase::running, rank, 3}, .threads = {{process.pid, "MPI_Barrier", true}}};
      node.hardware.gpus = {{.index = 0, .use = 0, .pids = {{process.pid}}},
                            {.index = 1, .use = 0, .pids = std::vector<model::Pid>()}};
      node.hardware.ports = {{"mlx5_0 port 1", model::PortKind::infiniband, "ACTIVE", true, true}};
      stand_in(rank, "/lib/libmpi.so.40", "MPI_Barrier");
    }
  }

  void stand_in(model::Rank rank, const char* module, const char* function) {
    evidence.nodes[rank].processes[0].threads[0].samples = {
        model::Stack{{{{module}, 0, {function}}, {{"/app/solver"}, 0, {"step", "solver.c", 7}}}}};
  }
  void wait_for_gpu(model::Rank rank) {
    stand_in(rank, "/lib/libcuda.so.1", "cuCtxSynchronize");
    evidence.nodes[rank].processes[0].mpi->threads.clear();
  }
  model::Gpu& gpu(size_t node, size_t index = 0) { return evidence.nodes[node].hardware.gpus[index]; }
  model::Port& port(size_t node) { return evidence.nodes[node].hardware.ports[0]; }
  void load(size_t node, uint32_t watts) {
    gpu(node).use = 100;
    gpu(node).memory_use = 0;
    gpu(node).watts = watts;
    gpu(node).watts_limit = 400;
  }
  void run_without_the_recorder() {
    for (model::Node& node : evidence.nodes) node.processes[0].mpi.reset();
  }
  void lose_a_message() {
    evidence.nodes[0].connections = {{100, "10.0.0.1", "10.0.0.2", false, 64}};
    evidence.nodes[1].interfaces = {{"10.0.0.2", "ib0"}};
  }
  model::Verdict verdict() const { return judge::judge(evidence); }
  bool has_a_note() const { return report::concerns_admins({.job = evidence.job, .verdict = verdict()}); }

  model::Evidence evidence;
};

TEST_F(StillJob, IsHungOnALostGpu) {
  wait_for_gpu(1);
  gpu(1).lost = true;
  EXPECT_EQ(verdict().state, State::hung);
  EXPECT_EQ(verdict().culprits.devices, Names{"GPU 0 on n1"});
  EXPECT_TRUE(has_a_note());
}

TEST_F(StillJob, IsNotHungOnALostGpuThatItDoesNotUse) {
  wait_for_gpu(1);
  gpu(1, 1) = {.index = 1, .lost = true};
  EXPECT_EQ(verdict().state, State::suspect);
  EXPECT_EQ(verdict().culprits.devices, Names{});
}

TEST_F(StillJob, IsOnlySuspectWhereItMayBeOnTheWorkingGpu) {
  wait_for_gpu(1);
  gpu(1, 1) = {.index = 1, .lost = true};
  gpu(1).pids = {{31337}};
  EXPECT_EQ(verdict().state, State::suspect);
  gpu(1).pids->clear();
  EXPECT_EQ(verdict().state, State::hung);
}

TEST_F(StillJob, IsHungOnlyByAFatalXidThatItHasNotOutlived) {
  wait_for_gpu(1);
  for (const auto& [xid, state] : {std::pair{model::Xid{79, Seconds(410)}, State::hung},
                                   {{79, Seconds(5000)}, State::suspect},
                                   {{31, Seconds(400)}, State::suspect}}) {
    gpu(1).xids = {xid};
    EXPECT_EQ(verdict().state, state) << xid.code;
  }
}

TEST_F(StillJob, IsNotHungByAMemoryErrorThatWasContained) {
  wait_for_gpu(1);
  gpu(1).xids = {{48, Seconds(401)}};
  EXPECT_EQ(verdict().ground, model::Ground::broken_part);
  gpu(1).xids.push_back({94, Seconds(401)});
  EXPECT_EQ(verdict().state, State::suspect);
  gpu(1).xids.push_back({95, Seconds(401)});
  EXPECT_EQ(verdict().state, State::hung);
}

TEST_F(StillJob, IsNotHungOnALostGpuWhileAnotherWorks) {
  wait_for_gpu(1);
  gpu(1).lost = true;
  load(2, 390);
  EXPECT_EQ(verdict().veto.value().reason, model::VetoReason::gpu_busy);
}

TEST_F(StillJob, IsMovingWithinItsPatience) {
  wait_for_gpu(1);
  gpu(1).lost = true;
  evidence.rules.patience = Seconds(1000);
  EXPECT_EQ(verdict().state, State::moving);
}

TEST_F(StillJob, BlamesTheWorkingGpuAndNotThoseThatSpinForIt) {
  for (model::Rank rank = 0; rank < 3; ++rank) {
    wait_for_gpu(rank);
    load(rank, 80);
  }
  EXPECT_EQ(judge::observed<bool>(verdict().observations, "waiting-for-gpu", "spins"), true);
  load(2, 390);
  EXPECT_EQ(verdict().culprits.ranks, model::RankSet{2});
  EXPECT_EQ(verdict().state, State::suspect);
  EXPECT_FALSE(has_a_note());
}

TEST_F(StillJob, BlamesTheNodeWhoseLinkWentDown) {
  run_without_the_recorder();
  port(2).up = false;
  EXPECT_EQ(verdict().cause, Cause::network);
  EXPECT_EQ(verdict().culprits.hosts, Names{"n2"});
  EXPECT_TRUE(has_a_note());
}

TEST_F(StillJob, BlamesAPortThatWasAlwaysDownOnlyWhereItsPastIsUnknown) {
  run_without_the_recorder();
  port(2).up = port(2).was_up = false;
  EXPECT_EQ(verdict().culprits.devices, Names{});
  evidence.rules.brief_watch = true;
  EXPECT_EQ(verdict().culprits.devices, Names{"mlx5_0 port 1 on n2"});
}

TEST_F(StillJob, DoesNotBlameALinkWhileARankIsAwaited) {
  port(2).up = false;
  wait_for_gpu(1);
  EXPECT_EQ(verdict().cause, Cause::gpu);
}

TEST_F(StillJob, TakesRisingErrorsForTheCauseOnlyAtAnEndOfTheLostMessage) {
  lose_a_message();
  port(2).counters = {{"symbol_error", 9, 9}};
  EXPECT_EQ(verdict().culprits.hosts, (Names{"n0", "n1"}));
  std::swap(port(1), port(2));
  EXPECT_EQ(verdict().culprits.hosts, Names{"n1"});
  const auto seen =
      judge::observed<model::Observations>(verdict().observations, "bad-port", "seen").value_or(model::Observations());
  EXPECT_EQ(judge::observed<std::string>(seen, "counter-rose", "counter"), "symbol_error");
  EXPECT_EQ(judge::observed<int64_t>(seen, "counter-rose", "rise"), 9);
}

}  // namespace
}  // namespace hangdog
