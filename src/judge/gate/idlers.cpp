#include "judge/gate/idlers.hpp"

#include "model/launchers.hpp"
#include "model/text.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Library;
using model::Veto;
using model::VetoReason;
using model::WaitKind;

// The waits that can be idle ones, as bits.
enum Idling : unsigned {
  not_idle = 0,
  on_its_threads = 1,  // a lock or condition that only its own process can reach
  in_event_loop = 2,   // poll, select, epoll or accept, with nothing to write
  in_read = 4,
  asleep = 8,
  on_a_signal = 16,
  on_a_child = 32,
  on_a_device = 64,
  with_a_time_out = 128,  // the same waits are idle ones even if they have that
};

Idling idling_in(const model::Wait& wait) {
  if (wait.in_outline) return not_idle;
  switch (wait.kind) {
    case WaitKind::mutex:
    case WaitKind::join:
    case WaitKind::condition:
      return wait.between_processes ? not_idle : on_its_threads;
    case WaitKind::channel:
      if (model::wants_to_write(wait)) return not_idle;
      return model::is_event_loop(wait) ? in_event_loop : in_read;
    case WaitKind::timer:
      return asleep;
    case WaitKind::signal:
      return on_a_signal;
    case WaitKind::child:
      return on_a_child;
    case WaitKind::device:
      return on_a_device;
    default:
      return not_idle;
  }
}

// By the library that started the thread.
unsigned idle_waits_of(Library runtime) {
  constexpr unsigned of_a_progress_thread =
      on_its_threads | in_event_loop | in_read | asleep | on_a_signal | with_a_time_out;
  switch (runtime) {
    case Library::mpi:
      return of_a_progress_thread;
    case Library::gpu:
      return of_a_progress_thread | on_a_device;
    case Library::thread_pool:
    case Library::maths:
      return on_its_threads;
    case Library::interpreter:  // tqdm's monitor
      return on_its_threads | with_a_time_out;
    default:
      return not_idle;
  }
}

Veto why_not_idle(const model::Wait& wait) {
  if (model::wants_to_write(wait)) return {VetoReason::outside, {}, {"its-reader"}};
  if (wait.kind == WaitKind::file || wait.kind == WaitKind::page_fault || wait.kind == WaitKind::file_lock)
    return {VetoReason::outside, {}, {"file-system"}};
  if (wait.in_outline || wait.call.empty()) return {VetoReason::unread};
  if (idling_in(wait) == in_read) return {VetoReason::outside, {}, {"its-input"}};
  return {VetoReason::unknown_wait, {}, {"named", {{"name", wait.call}}}};
}

bool is_awake(const model::Thread& thread) {
  return thread.state == model::RunState::running || thread.wait->kind == WaitKind::none;
}

// It was caught in one of its short turns.
bool mostly_sleeps(const model::Thread& thread) { return thread.cpu + thread.kept_waiting < 0.5; }

bool is_stopped(const model::Thread& thread) {
  return thread.state != model::RunState::running && thread.state != model::RunState::sleeping;
}

}  // namespace

std::optional<Veto> busy_launcher(const model::Process& launcher) {
  if (launcher.threads_left_out > 0) return Veto{VetoReason::unread};
  const model::Launcher* row = model::launcher_named(launcher.program);
  for (const model::Thread& thread : launcher.threads) {
    if (is_stopped(thread)) return Veto{VetoReason::stopped};
    if (is_awake(thread)) {
      if (row == nullptr || !row->ticks || !mostly_sleeps(thread)) return Veto{VetoReason::working};
      continue;
    }
    if (thread.uninterruptible) return Veto{VetoReason::outside, {}, {"file-system"}};
    const Idling idling = idling_in(*thread.wait);
    // srun's watchdog reads from srun, and make from its job server.
    const bool reads_input =
        idling == in_read && !model::only_serves(launcher.program) && !model::is_held_only_by_the_job(*thread.wait);
    if (idling == not_idle || idling == on_a_device || reads_input) return why_not_idle(*thread.wait);
    // That job server may be an outer make's, whose other recipes give their tokens back.
    const auto leads_outside = [](const model::Channel& channel) { return !channel.outsiders.empty(); };
    if (model::workflow_of(launcher.program) != model::Farm::none &&
        std::ranges::any_of(thread.wait->channels, leads_outside))
      return Veto{VetoReason::outside, {}, {"its-input"}};
  }
  return std::nullopt;
}

// make and xargs wake only when a child ends. GNU parallel ticks every second, in select(). It sleeps for longer only
// just after it has started a task.
bool is_between_two_tasks(const ThreadView& launcher) {
  constexpr model::Seconds longest_tick{2};
  const std::string& program = launcher.process->program;
  if (model::launcher_named(program) == &model::launcher_of(model::Farm::parallel))
    return launcher.wait().runs_out_within > longest_tick;
  return (program == "xargs" || model::workflow_of(program) == model::Farm::make) && !launcher.snapshot->settled;
}

std::optional<Veto> HelperThreads::busy_in(const model::Process& process, Exemptions& used) {
  // A runtime's idle threads may spin while the rank waits in MPI. Anywhere else they may be running its tasks.
  const bool may_spin = process.mpi && process.mpi->pulse.blocked;
  for (const model::Thread& thread : process.threads) {
    if (!thread.helper) continue;
    if (is_stopped(thread)) return Veto{VetoReason::stopped};
    if (thread.samples.empty()) return Veto{VetoReason::unread};
    const auto [starter, is_new] = starters_.try_emplace(thread.samples[0].get());
    if (is_new) starter->second = model::starter_of(*thread.samples[0]);
    // Only work wakes a pool's thread from a wait without a time-out.
    const bool has_woken = is_awake(thread) ? mostly_sleeps(thread) : !thread.settled && !thread.wait->timed;
    if (model::keeps_a_pool(starter->second) && has_woken) return Veto{VetoReason::woke};
    if (is_awake(thread)) {
      const bool has_just_woken = thread.state != model::RunState::running && mostly_sleeps(thread);
      if (!may_spin && !has_just_woken) return Veto{VetoReason::working};
    } else {
      const unsigned idle_waits = idle_waits_of(starter->second);
      if ((idling_in(*thread.wait) & idle_waits) == 0) return why_not_idle(*thread.wait);
      // MPI's own naps are short, and a progress thread runs the user's callbacks too.
      if (starter->second == Library::mpi && thread.wait->kind == WaitKind::timer && thread.settled)
        return Veto{.reason = VetoReason::timer, .within = thread.wait->runs_out_within};
      // One that has woken between two looks only ticks, as the monitor of Intel's OpenMP does.
      if (thread.wait->timed && thread.settled && (idle_waits & with_a_time_out) == 0)
        return Veto{.reason = VetoReason::time_out, .within = thread.wait->runs_out_within};
    }
    used.insert(Exemption::idle_helper_thread);
  }
  return std::nullopt;
}

}  // namespace hangdog::judge::gate
