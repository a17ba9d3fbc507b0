// Made-up evidence, of which everything could be read.
#pragma once

#include "model/evidence.hpp"
#include "model/launchers.hpp"

namespace hangdog::judge {

using model::Seconds;
using model::State;
using model::WaitKind;

inline model::Thread asleep(model::Pid tid, model::Wait wait) {
  return {.tid = tid, .state = model::RunState::sleeping, .settled = true, .wait = std::move(wait)};
}

inline model::Process process(model::Pid pid, model::Wait wait, model::Pid parent = 0) {
  return {.pid = pid,
          .parent = parent,
          .program = "solver",
          .threads = {asleep(pid, std::move(wait))},
          .motion = model::Motion{1000, 0},
          .exposure = model::Exposure{}};
}

inline model::Process runner(model::Pid pid, uint32_t changed) {
  model::Process running = process(pid, {});
  running.threads = {{.tid = pid, .cpu = 1}};
  running.motion->changed = changed;
  return running;
}

inline model::Process as_rank(model::Process process, model::Rank rank, int size) {
  process.identity = {{"", "w"}, rank, size};
  process.uses_mpi = true;
  return process;
}

// As its stack shows, with no recorder.
inline model::Process in_barrier(model::Rank rank, int size) {
  model::Process waiting = as_rank(runner(100 + rank, 1), rank, size);
  waiting.threads[0].samples = {model::Stack{{{{"/lib/libmpi.so"}, 1, {"PMPI_Barrier"}}}, {}, true}};
  return waiting;
}

// On record since before the last look. Two that name each other are a proven deadlock.
inline model::Process receiving(model::Rank rank, model::Rank from, int size) {
  model::Process waiting = as_rank(runner(100 + rank, 1), rank, size);
  waiting.threads[0].samples = {
      model::Stack{{{{"/lib/libmpi.so"}, 1, {"PMPI_Recv"}}, {{"/app/solver"}, 2, {"main"}}}, {}, true}};
  model::RankRecord& mpi = waiting.mpi.emplace();
  mpi.pulse = {.phase = model::RankPhase::running, .rank = rank, .size = size, .blocked = true};
  mpi.any_thread_may_call = false;
  mpi.threads = {{waiting.pid, "MPI_Recv", true}};
  mpi.ops = {{.kind = model::OperationKind::receive,
              .comm = model::world_comm,
              .peer = from,
              .tag = 0,
              .waiter = waiting.pid}};
  mpi.comms = {{.id = model::world_comm, .members = std::vector<model::RankRun>{{0, 1, size}}}};
  waiting.mpi_as_before = true;
  waiting.data_still_for = Seconds(1e6);
  return waiting;
}

inline model::Wait event_loop() { return {WaitKind::channel, "poll"}; }

// Blocked on a full pipe whose reader is outside the job.
inline model::Wait held_up_writing(const char* call = "write") {
  return {.kind = WaitKind::channel, .call = call, .channels = {{model::ChannelKind::pipe, 1, true, "", {}, {"less"}}}};
}

inline model::Process named(model::Process one, const std::string& program) {
  one.program = program;
  one.command = std::vector{program};
  one.identity.launcher = model::is_launcher(program);
  return one;
}

inline model::Process idle_launcher(const std::string& program, model::Pid pid, model::Pid parent = 0) {
  return named(process(pid, event_loop(), parent), program);
}

inline model::Process shell(model::Pid pid, model::Pid parent = 0) {
  return named(process(pid, {WaitKind::child}, parent), "bash");
}

inline model::Thread helper_of(const char* library, model::Pid tid, model::Wait wait) {
  model::Thread thread = asleep(tid, std::move(wait));
  thread.samples = {model::Stack{{{{"/lib/libc.so.6"}}, {{library}}, {{"/lib/libc.so.6"}}}, {}, true}};
  thread.helper = true;
  return thread;
}

inline model::Evidence silent_for(double seconds, std::vector<model::Process> processes) {
  model::Evidence evidence{.rules = {.patience = Seconds(60)}};
  for (const auto& one : processes)
    evidence.paces[one.identity.part] = {.silence = Seconds(seconds), .stillness = Seconds(seconds)};
  evidence.nodes = {{.host = "n1", .cpus = 4, .processes = std::move(processes)}};
  return evidence;
}

}  // namespace hangdog::judge
