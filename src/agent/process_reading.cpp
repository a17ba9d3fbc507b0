#include "agent/process_reading.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/charm.hpp"
#include "model/calls.hpp"
#include "model/runtimes.hpp"
#include "model/secrets.hpp"
#include "model/text.hpp"
#include "probe/exposure.hpp"
#include "probe/lock_files.hpp"
#include "probe/loop_proof.hpp"
#include "probe/missing_file.hpp"
#include "probe/mounts.hpp"
#include "probe/notes.hpp"
#include "probe/settings.hpp"
#include "probe/waits.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// A tight loop has come round many times by then.
constexpr sys::Seconds loop_proof_limit{0.5};

// Some hundred samples, of a thread that has a CPU to itself.
constexpr sys::Seconds missing_file_limit{0.2};

// A loop that only tries again changes no more of its memory.
constexpr uint32_t few_blocks = 48;

// A pool's thread that runs short tasks is often found between two of them, where it looks like one that spins for
// work. If a fifth of its time goes to the tasks, so many samples miss them once in 7,000 times.
constexpr size_t samples_of_a_spinner = 40;

// A thread that wakes only to sleep again may first have to wait some time slices for a CPU.
constexpr sys::Seconds back_to_sleep_limit{0.1};
constexpr sys::Seconds back_to_sleep_step{0.005};
// One that has used more of a CPU than this may have woken to work, and is not waited for.
constexpr double cpu_of_a_sleeper = 0.01;

bool is_running(const model::Thread& thread) { return thread.state == model::RunState::running; }

bool is_recorded_in_mpi(const model::Process& process) { return process.mpi && process.mpi->pulse.blocked; }

void need_map(ProcessReading& look) {
  if (look.map.empty()) look.map = probe::read_memory_map(look.process.pid);
}

// On a crowded node, some look misses each stack now and then. One from earlier in the same MPI call does as well.
void keep_stacks_of_calls(ProcessReading& look) {
  if (!is_recorded_in_mpi(look.process)) return;
  for (const model::CallingThread& call : look.process.mpi->threads) {
    const auto thread = std::ranges::find(look.process.threads, call.tid, &model::Thread::tid);
    if (!call.blocked || thread == look.process.threads.end()) continue;
    auto& earlier = look.in_this_call.stacks[call.tid];
    if (thread->samples.empty()) thread->samples = earlier;
    earlier = thread->samples;
  }
}

// They stay unsettled, like those that were asleep again at the first reading.
void read_waits_of_the_woken(ProcessReading& look, probe::Descriptors& descriptors) {
  const sys::Instant deadline = sys::now() + back_to_sleep_limit;
  for (model::Thread& thread : look.process.threads) {
    const bool hardly_runs = thread.state == model::RunState::sleeping && thread.cpu < cpu_of_a_sleeper;
    while (hardly_runs && thread.wait->kind == model::WaitKind::none && sys::now() < deadline) {
      sys::sleep_for(back_to_sleep_step);
      thread.wait = probe::read_wait(look.process.pid, thread.tid, look.map, descriptors);
    }
  }
}

bool is_between_tasks(const model::Shared<model::Stack>& sample) {
  return model::is_service_thread(*sample, false) && model::keeps_a_pool(model::starter_of(*sample));
}

// Only beside a call that is on record would the gate pass over that.
bool seems_to_spin_for_work(const model::Process& process, const model::Thread& thread) {
  return is_recorded_in_mpi(process) && is_running(thread) && !thread.samples.empty() &&
         std::ranges::all_of(thread.samples, is_between_tasks);
}

// A thread that has once been found in a task during this call is taken to be at work for as long as it runs.
void look_for_tasks(ProcessReading& look, probe::StackReader& stacks, sys::Instant deadline) {
  model::Process& process = look.process;
  auto& in_a_task = look.in_this_call.stacks_in_tasks;
  probe::StackRequest request{{}, samples_of_a_spinner, deadline};
  for (const model::Thread& thread : process.threads) {
    if (seems_to_spin_for_work(process, thread) && !in_a_task.contains(thread.tid)) request.tids.push_back(thread.tid);
  }
  if (!request.tids.empty()) {
    for (probe::ThreadStack& stack : stacks.read(process.pid, look.map, request).threads) {
      auto& samples = std::ranges::find(process.threads, stack.tid, &model::Thread::tid)->samples;
      for (auto& sample : stack.samples) samples.emplace_back(std::move(sample));
    }
  }
  for (model::Thread& thread : process.threads) {
    if (!is_running(thread)) continue;
    const auto task = std::ranges::find_if(
        thread.samples, [](const auto& sample) { return model::has_frame(*sample, model::Library::own); });
    if (task != thread.samples.end()) in_a_task[thread.tid] = *task;
    if (in_a_task.contains(thread.tid) && (task != thread.samples.end() || seems_to_spin_for_work(process, thread)))
      thread.samples = {in_a_task[thread.tid]};
  }
}

void place_last_sends(ProcessReading& look, probe::StackReader& stacks, sys::Instant deadline) {
  std::vector<model::LastSend> sends;
  sends.reserve(look.last_sends.size());
  for (const auto& [place, peers] : look.last_sends)
    sends.push_back(
        {place.first, peers, model::Stack{{stacks.call_before(place.second, look.process.pid, look.map, deadline)}}});
  if (!sends.empty()) look.process.last_sends = std::move(sends);
}

// MPI's own loops, which ask for no file, spend much time in the kernel too.
bool may_poll_for_a_file(const model::Process& process, const model::Thread& thread) {
  const auto is_in_mpi = [](const auto& sample) { return model::has_frame(*sample, model::Library::mpi); };
  return is_running(thread) && !is_recorded_in_mpi(process) && std::ranges::none_of(thread.samples, is_in_mpi);
}

void tell_of_refusal(ProcessReading& look) {
  const auto setting = [](const char* name) {
    return std::string(model::trim(sys::read_file(std::string("/proc/sys/kernel/") + name).value_or("")));
  };
  const std::string scope = setting("yama/ptrace_scope");
  look.unseen.push_back(fmt::format(
      "The system refused ptrace{}. Missing: the stacks and source lines of sleeping threads, Python lines, the "
      "details "
      "of each wait, and whether data still changes.{}",
      scope.empty() || scope == "0" ? "" : " (Yama, ptrace_scope=" + scope + ")",
      scope == "1" ? " A job that is started under `hangdog run`, with its recorder, lets hangdog in." : ""));
  const auto lacks_a_stack = [](const model::Thread& thread) { return is_running(thread) && thread.samples.empty(); };
  if (std::ranges::any_of(look.process.threads, lacks_a_stack) &&
      model::to_number<int>(setting("perf_event_paranoid")) > 2) {
    look.unseen.emplace_back(
        "The stacks of running threads are missing too, since kernel.perf_event_paranoid is above 2.");
  }
}

// ULFM's heartbeats pass through them too, so there they are taken for data only where the rank has much to send.
std::optional<probe::MemorySample> queues_to_watch(const ProcessReading& look) {
  const model::Process& rank = look.process;
  if (rank.mpi->pulse.tolerates_failures && model::bytes_to_send(*rank.mpi, rank.resident) < model::large_transfer)
    return std::nullopt;
  return probe::MemorySample::of_shared_memory(rank.pid, look.map);
}

}  // namespace

void begin_motion(ProcessReading& look, size_t most_pages) {
  need_map(look);
  look.memory.emplace(look.process.pid, look.map, most_pages);
  look.sampled_at = sys::now();
}

void end_motion(ProcessReading& look) {
  if (look.memory) look.change = look.memory->change();
  if (look.change) look.process.motion = look.change->motion;
}

bool stays_in_one_call(const model::Process& process) { return is_recorded_in_mpi(process) && process.mpi_as_before; }

void watch_data(ProcessReading& look, size_t most_pages) {
  const probe::DataWatch::Paging paging{look.process.resident, look.page_faults};
  if (!look.in_this_call.data) {
    const bool is_fresh = !look.memory;
    if (is_fresh) begin_motion(look, most_pages);
    look.in_this_call.data =
        std::make_shared<probe::DataWatch>(std::move(*look.memory), queues_to_watch(look), look.sampled_at, paging);
    if (is_fresh) return;
  }
  look.process.data_still_for = look.in_this_call.data->still_for(paging);
  if (look.in_this_call.data->is_spent()) look.in_this_call.data.reset();
}

void read_mutex_waits(ProcessReading& look) {
  for (model::Thread& thread : look.process.threads) {
    if (thread.state != model::RunState::sleeping) continue;
    if (const auto owner = probe::awaited_mutex_owner(look.process.pid, thread.tid)) {
      thread.wait = model::Wait{.kind = model::WaitKind::mutex, .owner = *owner};
    }
  }
}

void read_waits(ProcessReading& look, probe::Descriptors& descriptors) {
  need_map(look);
  model::Process& process = look.process;
  process.uses_mpi |= probe::maps_mpi(look.map);
  for (model::Thread& thread : process.threads) {
    if (thread.state != model::RunState::sleeping) continue;
    thread.wait = probe::read_wait(process.pid, thread.tid, look.map, descriptors);
    thread.settled &= thread.wait->kind != model::WaitKind::none;
  }
  read_waits_of_the_woken(look, descriptors);
}

void read_stacks(ProcessReading& look, probe::StackReader& stacks, sys::Instant deadline) {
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
    thread->call_returned = stack.call_returned;
    refused |= stack.refused;
  }
  keep_stacks_of_calls(look);
  if (is_recorded_in_mpi(process)) look_for_tasks(look, stacks, deadline);
  place_last_sends(look, stacks, deadline);
  if (refused && !process.traced) tell_of_refusal(look);
  if (!process.threads.empty() && may_poll_for_a_file(process, process.threads[0]))
    process.missing_file = probe::find_missing_file(process.pid, process.threads[0].tid,
                                                    std::min(deadline, sys::now() + missing_file_limit));
  const bool still = process.motion && process.motion->changed == 0;
  if (still && process.threads.size() == 1 && is_running(process.threads[0]) && !is_recorded_in_mpi(process)) {
    process.loops_for_ever =
        probe::loops_for_ever(process.pid, look.map, std::min(deadline, sys::now() + loop_proof_limit));
  }
}

void mark_helper_threads(model::Process& process) {
  std::set<model::Pid> needed{process.pid};
  for (const auto& thread : process.threads) needed.insert(thread.wait->owner);
  for (const auto& thread : process.mpi ? process.mpi->threads : std::vector<model::CallingThread>()) {
    if (thread.blocked) needed.insert(thread.tid);
  }
  for (model::Thread& thread : process.threads) {
    const model::WaitKind kind = thread.wait->kind;
    const auto serves = [&](const auto& sample) {
      return model::is_service_thread(*sample, kind == model::WaitKind::condition);
    };
    // One that is in the middle of a file operation is doing the program's I/O, and may be the culprit.
    const bool serves_a_runtime = kind != model::WaitKind::file && !thread.samples.empty() &&
                                  std::all_of(thread.samples.begin(), thread.samples.end(), serves);
    if (needed.contains(thread.tid) || !(process.identity.launcher || serves_a_runtime)) continue;
    if (seems_to_spin_for_work(process, thread) && thread.samples.size() < samples_of_a_spinner) continue;
    thread.helper = true;
    model::Wait wait = *thread.wait;
    std::erase_if(wait.channels, [](const model::Channel& channel) { return !channel.writing; });
    thread.wait = std::move(wait);
    thread.samples.resize(std::min<size_t>(thread.samples.size(), 1));
  }
}

void read_surroundings(ProcessReading& look, probe::Descriptors& descriptors, Launches& launches) {
  model::Process& process = look.process;
  auto variables = probe::read_variables(process.pid);
  process.launch = launches.read(process, variables, look.map, look.parallel.get());
  for (auto& [name, value] : variables) {
    if (model::names_a_secret(name) && model::is_worth_tracing(name, value)) look.secrets.push_back(std::move(value));
  }
  probe::read_exposure(process, look.map, descriptors);
  if (process.identity.launcher) return;
  if (look.torch) process.torch = look.torch->state();
  if (process.threads.size() > 1) process.failed_child = probe::read_failed_child(process.pid, look.map);
  if (!is_recorded_in_mpi(process) && (process.identity.rank >= 0 || process.uses_mpi))
    process.callbacks = read_charm_callbacks(process.pid, look.map);
  process.settings = probe::read_settings(process.pid, look.map, look.cgroup);
  if (look.polls_by_sleeping) process.lock_file = probe::find_lock_file(process.pid, look.map);
  // The two ages are compared.
  if (const auto stat = process.lock_file ? probe::read_stat(process.pid) : std::nullopt) process.age = stat->age();
  const bool spins = process.motion && process.motion->changed < few_blocks && !is_recorded_in_mpi(process) &&
                     !process.threads.empty() && is_running(process.threads[0]);
  if (look.polls_by_sleeping || spins)
    process.full_file = probe::find_full_file(process.pid, probe::read_last_error(process.pid, look.map));
}

}  // namespace hangdog::agent
