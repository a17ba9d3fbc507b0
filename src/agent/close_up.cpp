#include "agent/close_up.hpp"

#include <algorithm>
#include <csignal>
#include <set>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/lock_files.hpp"
#include "probe/loop_proof.hpp"
#include "probe/settings.hpp"
#include "probe/waits.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

bool is_running(const model::Thread& thread) { return thread.state == model::RunState::running; }

bool is_recorded_in_mpi(const model::Process& process) { return process.mpi && process.mpi->pulse.blocked; }

// By the signals that it handles.
bool expects_a_signal(const model::Process& process, uint64_t caught) {
  const auto handles = [&](int signal) { return (caught >> (signal - 1) & 1) != 0; };
  // A shell with a trap on EXIT handles every signal that would end it.
  if (handles(SIGVTALRM) && handles(SIGXCPU) && !process.command->empty() && process.command->front().ends_with("sh"))
    return false;
  // MPI libraries and programs handle the others as a matter of course.
  return handles(SIGALRM) || (!process.uses_mpi && (handles(SIGUSR1) || handles(SIGUSR2) || handles(SIGIO) ||
                                                    caught >> (SIGRTMIN - 1) != 0));
}

void need_map(CloseUp& look) {
  if (look.map.empty()) look.map = probe::read_memory_map(look.process.pid);
}

}  // namespace

void begin_motion(CloseUp& look, size_t most_pages) {
  need_map(look);
  look.memory.emplace(look.process.pid, look.map, most_pages);
}

void end_motion(CloseUp& look) {
  if (look.memory) look.change = look.memory->change();
  if (look.change) look.process.motion = look.change->motion;
  look.memory.reset();
}

void read_mutex_waits(CloseUp& look) {
  for (model::Thread& thread : look.process.threads) {
    if (thread.state != model::RunState::sleeping) continue;
    if (const auto owner = probe::awaited_mutex_owner(look.process.pid, thread.tid)) {
      thread.wait = model::Wait{.kind = model::WaitKind::mutex, .owner = *owner};
    }
  }
}

void read_waits(CloseUp& look, probe::Descriptors& descriptors) {
  need_map(look);
  model::Process& process = look.process;
  process.uses_mpi |= std::any_of(look.map.begin(), look.map.end(), [](const probe::Mapping& mapping) {
    return mapping.executable && mapping.path.find("/libmpi") != std::string::npos;
  });
  for (model::Thread& thread : process.threads) {
    if (thread.state != model::RunState::sleeping) continue;
    thread.wait = probe::read_wait(process.pid, thread.tid, look.map, descriptors);
  }
}

void read_stacks(CloseUp& look, probe::StackReader& stacks, sys::Instant deadline) {
  model::Process& process = look.process;
  if (process.identity.launcher) return;
  // The recorder has told that the rank sits in one call, so one sample finds the line. Elsewhere it takes several.
  probe::StackRequest request{{}, is_recorded_in_mpi(process) ? 1 : 4, deadline};
  for (const auto& thread : process.threads) request.tids.push_back(thread.tid);
  probe::ProcessStacks read = stacks.read(process.pid, look.map, request);
  look.unseen = std::move(read.unseen);
  bool refused = false;
  for (probe::ThreadStack& stack : read.threads) {
    const auto thread = std::find_if(process.threads.begin(), process.threads.end(),
                                     [&](const auto& candidate) { return candidate.tid == stack.tid; });
    if (thread == process.threads.end()) continue;
    for (auto& sample : stack.samples) thread->samples.emplace_back(std::move(sample));
    thread->holds_gil = stack.holds_gil;
    thread->nan_in_registers = stack.nan_in_registers;
    refused |= stack.refused;
  }
  if (refused && !process.traced) {
    look.unseen.emplace_back(
        "The system refused ptrace, so stacks and source lines are missing, and so is what "
        "sleeping threads wait for.");
  }
  const bool still = process.motion && process.motion->changed == 0;
  if (still && process.threads.size() == 1 && is_running(process.threads[0]) && !is_recorded_in_mpi(process)) {
    process.loops_for_ever =
        probe::loops_for_ever(process.pid, look.map, std::min(deadline, sys::now() + model::Seconds(0.5)));
  }
}

void drop_service_threads(model::Process& process) {
  std::set<model::Pid> needed{process.pid};
  for (const auto& thread : process.threads) needed.insert(thread.wait->owner);
  for (const auto& thread : process.mpi ? process.mpi->threads : std::vector<model::MpiThread>()) {
    if (thread.blocked) needed.insert(thread.tid);
  }
  std::erase_if(process.threads, [&](const model::Thread& thread) {
    const auto serves = [&](const auto& sample) {
      return model::is_service_thread(*sample, thread.wait->kind == model::WaitKind::condition);
    };
    return !needed.contains(thread.tid) &&
           (process.identity.launcher ||
            (!thread.samples.empty() && std::all_of(thread.samples.begin(), thread.samples.end(), serves)));
  });
}

void read_surroundings(CloseUp& look) {
  model::Process& process = look.process;
  if (process.identity.launcher) return;
  const std::string status = sys::read_file(probe::proc_path(process.pid, "status")).value_or("");
  process.traced = probe::number_in(status, "TracerPid:") > 0;
  const auto caught = model::to_number<uint64_t>(probe::value_in(status, "SigCgt:").value_or(""), 16);
  process.has_alarm = expects_a_signal(process, caught.value_or(0)) ||
                      !sys::read_file(probe::proc_path(process.pid, "timers")).value_or("").empty();
  process.settings = probe::read_settings(process.pid, look.map, look.cgroup);
  if (look.polls_by_sleeping) process.lock_file = probe::find_lock_file(process.pid, look.map);
}

}  // namespace hangdog::agent
