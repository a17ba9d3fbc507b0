#include "judge/gate/around.hpp"

#include "judge/gate/idlers.hpp"
#include "judge/gate/plans.hpp"
#include "judge/gate/view.hpp"
#include "judge/who.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Farm;
using model::Seconds;
using model::Veto;
using model::VetoReason;

// A loop may also be between two of its sleeps just now.
bool may_wake(const ThreadView& thread) {
  const bool goes_round = thread.runs() || (!thread.snapshot->settled && model::runs_a_shell(*thread.process->command));
  return goes_round || thread.process->has_alarm || (thread.activity == Activity::waiting && thread.wait().timed);
}

const model::Task& described(const PartView& task) {
  static const model::Task unknown;
  const auto known = task.evidence.tasks.find(task.key.task);
  return known == task.evidence.tasks.end() ? unknown : known->second;
}

// The user has said so by --tasks. PyLauncher's driver cannot be told from a script that polls.
bool are_independent(Farm farm) { return farm == Farm::pylauncher || farm == Farm::declared; }

// For a child, another thread of its process, or a pipe or socket of the job's, and not perhaps for a signal.
bool waits_within_the_job(const ThreadView& thread) {
  if (thread.activity != Activity::waiting) return false;
  const model::Wait& wait = thread.wait();
  const bool waits_as_dash_does = wait.call == "sigsuspend" && model::runs_a_shell(*thread.process->command);
  if (wait.kind == model::WaitKind::child || waits_as_dash_does) return true;
  if (!thread.process->exposure || thread.process->exposure->signals != 0) return false;
  return (!wait.between_processes && (wait.kind == model::WaitKind::condition || wait.kind == model::WaitKind::join)) ||
         (wait.kind == model::WaitKind::channel && model::is_held_only_by_the_job(wait));
}

// What TACC Launcher's scripts run between tasks.
bool hands_out_tasks(const ThreadView& thread, const WaitGraph& script) {
  const model::Process& process = *thread.process;
  if (process.has_alarm || process.monitor) return false;
  const ThreadView* parent = script.parent_of(thread);
  return parent != nullptr && parent->process->identity.launcher &&
         model::launcher_named(parent->process->program) == &model::launcher_of(Farm::launcher);
}

bool waits_for_a_lock_of_the_job(const ThreadView& thread) {
  const model::Wait& wait = thread.wait();
  return thread.waits_in(model::WaitKind::file_lock) && wait.owner != 0 && wait.owner_name.empty() && wait.sharers &&
         wait.sharers->outsiders.empty();
}

// With nothing started, it may be waiting for CPUs or for its peers, unless it reads its tasks from the job.
bool is_an_idle_launcher(const ThreadView& thread, const model::Evidence& evidence) {
  if (busy_launcher(*thread.process) || is_between_two_tasks(thread)) return false;
  const bool reads_from_the_job = model::is_held_only_by_the_job(thread.wait()) && !thread.wait().timed;
  return has_started_anything(thread, evidence) || reads_from_the_job;
}

// As the farm's launcher does, the shell above it, and a tee beside that.
bool only_waits_for_tasks(const ThreadView& thread, Farm farm, const WaitGraph& script,
                          const model::Evidence& evidence) {
  // TACC Launcher reaches its other nodes so.
  if (model::is_relay(thread.process->program)) return farm == Farm::launcher;
  if (thread.activity == Activity::launching || only_launches(*thread.process))
    return is_an_idle_launcher(thread, evidence);
  return hands_out_tasks(thread, script) || (thread.rank() < 0 && waits_within_the_job(thread));
}

}  // namespace

std::optional<Veto> plan_around(const PartView& task, const WaitGraph& around, Exemptions& used) {
  if (are_independent(described(task).farm)) {
    used.insert(Exemption::farm_driver);
    return std::nullopt;
  }
  WhatFollows follows(around);
  for (const ThreadView& thread : around.threads()) {
    const model::Process& process = *thread.process;
    if (auto veto = process.exposure ? unread_alarm(thread, follows, task.evidence.rules, used) : std::nullopt) {
      veto->who = who({&thread});
      return veto;
    }
    if (only_launches(process)) {
      if (auto veto = plan_of_launcher(thread, follows, used)) return veto;
      continue;
    }
    if (!process.monitor && !may_wake(thread)) continue;
    if (hands_out_tasks(thread, around)) {
      used.insert(Exemption::farm_driver);
      continue;
    }
    if (process.monitor) return veto_by_loop(thread, around, false);
    return Veto{VetoReason::ancestor_timer, who({&sleeper_behind(thread, around)})};
  }
  return std::nullopt;
}

bool only_its_siblings_can_release(const WaitGraph& task) {
  return std::ranges::all_of(task.threads(), [](const ThreadView& thread) {
    const model::Process& process = *thread.process;
    if (!process.exposure || process.exposure->alarm_unread || !process.launch->time_out.empty()) return false;
    // It waits for CPUs that other steps have.
    if (model::starts_steps(process.program)) return !process.has_alarm && !busy_launcher(process);
    return !may_wake(thread) && (waits_within_the_job(thread) || waits_for_a_lock_of_the_job(thread));
  });
}

std::optional<Veto> may_be_left_to_others(const PartView& task, const Around& around) {
  const model::Evidence& evidence = task.evidence;
  const Farm farm = described(task).farm;
  if (are_independent(farm)) return std::nullopt;
  if (!around.all_count_as_stuck_in) return Veto{VetoReason::tasks_run};
  Seconds delay{};
  for (const ThreadView& thread : around.script.threads()) {
    if (!only_waits_for_tasks(thread, farm, around.script, evidence))
      return Veto{VetoReason::tasks_run, who({&thread})};
    delay = std::max(delay, thread.process->launch->delay);
  }
  Seconds left = *around.all_count_as_stuck_in;
  if (const auto script = evidence.paces.find({}); script != evidence.paces.end())
    left = std::max(left, delay + std::min(between_tasks, evidence.rules.patience) - script->second.standstill());
  return left > Seconds(0) ? std::optional(Veto{.reason = VetoReason::too_soon, .within = left}) : std::nullopt;
}

}  // namespace hangdog::judge::gate
