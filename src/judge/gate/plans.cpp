#include "judge/gate/plans.hpp"

#include "judge/gate/idlers.hpp"
#include "judge/pacing.hpp"
#include "judge/who.hpp"
#include "model/launchers.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Farm;
using model::Seconds;
using model::Veto;
using model::VetoReason;

const ThreadView* parent_of(const ThreadView& thread, const WaitGraph& graph) {
  const auto parent = graph.threads_of(*thread.node, thread.process->parent);
  return parent.empty() ? nullptr : parent.data();
}

// Whether a script, a retry or a farm would go on after the launcher has given up.
bool something_follows(const ThreadView& launcher, const model::Launcher& row, const WaitGraph& graph) {
  if (!launcher.process->identity.part.task.empty() ||
      !model::option_among(row.retry_options, row, *launcher.process->command).empty())
    return true;
  for (const ThreadView* above = parent_of(launcher, graph); above != nullptr; above = parent_of(*above, graph)) {
    const model::Launcher* its_row = model::launcher_named(above->process->program);
    const bool only_passes_the_status_on = only_launches(*above->process) && its_row != nullptr &&
                                           (its_row->farm == Farm::none || its_row->farm == Farm::steps);
    if (!only_passes_the_status_on) return true;
  }
  return false;
}

std::optional<Veto> time_out_of(const ThreadView& launcher, const WaitGraph& graph, Exemptions& used) {
  const std::string& time_out = launcher.process->launch->time_out;
  const model::Launcher* row = model::launcher_named(launcher.process->program);
  if (time_out.empty() || row == nullptr) return std::nullopt;
  if (something_follows(launcher, *row, graph))
    return Veto{VetoReason::ancestor_timer, who({&launcher}), {"named", {{"name", time_out}}}};
  used.insert(Exemption::last_time_out);
  return std::nullopt;
}

// Someone's own script may have a launcher's name.
bool is_a_script(const model::Process& process) {
  return !process.command->empty() && !model::base_name(process.command->front()).starts_with(process.program);
}

bool has_a_timer(const ThreadView& thread, const WaitGraph& graph) {
  const auto is_sleep = [&](model::Pid child) {
    const model::Process& process = *graph.threads_of(*thread.node, child)[0].process;
    return process.program == "sleep" && !process.background;
  };
  return thread.process->has_alarm || (thread.activity == Activity::waiting && thread.wait().timed) ||
         std::ranges::any_of(graph.children_of(thread), is_sleep);
}

bool runs_a_farm(const model::Process& process) {
  return only_launches(process) || model::workflow_of(process.program) != Farm::none;
}

// The process that has started the task. A step's is the srun that its processes call back.
bool has_started(const ThreadView& starter, const WaitGraph& members, const model::Task& task) {
  if (task.farm != Farm::steps) return !members.children_of(*starter.node, starter.process->pid).empty();
  return std::ranges::count(starter.process->launch->addresses, ":" + std::to_string(task.srun_port)) > 0;
}

// The loop that hands out steps naps between them, so only an alarm there is meant for one.
std::optional<Veto> plan_above(const ThreadView& starter, Farm farm, const WaitGraph& around, Exemptions& used) {
  for (const ThreadView* above = &starter; above != nullptr; above = parent_of(*above, around)) {
    if (auto veto = time_out_of(*above, around, used)) return veto;
    for (const ThreadView& thread : around.threads_of(*above->node, above->process->pid)) {
      if (!has_a_timer(thread, around)) continue;
      const bool is_the_driver = runs_a_farm(*thread.process) || (farm == Farm::steps && !thread.process->has_alarm);
      if (!is_the_driver) return Veto{VetoReason::ancestor_timer, who({&thread})};
      used.insert(Exemption::farm_driver);
    }
  }
  return std::nullopt;
}

// As srun does, the shell above it, and a tee beside that.
bool only_waits_for_steps(const ThreadView& thread) {
  if (thread.activity == Activity::launching) return !busy_launcher(*thread.process);
  if (thread.activity != Activity::waiting || thread.rank() >= 0 || thread.wait().timed || !thread.snapshot->settled)
    return false;
  const model::Wait& wait = thread.wait();
  return wait.kind == model::WaitKind::child || wait.call == "sigsuspend" ||
         (wait.kind == model::WaitKind::channel && model::is_held_only_by_the_job(wait));
}

}  // namespace

std::optional<Veto> plan_of_launcher(const ThreadView& launcher, const WaitGraph& graph, Exemptions& used) {
  const model::Process& process = *launcher.process;
  if (!process.exposure) return Veto{VetoReason::unread, who({&launcher})};
  if (auto veto = time_out_of(launcher, graph, used)) return veto;
  const bool may_be_the_users = is_a_script(process);
  // Its timer is then the time-out after which nothing follows.
  if (!process.launch->time_out.empty() && !may_be_the_users) return std::nullopt;
  if (process.has_alarm) return Veto{VetoReason::ancestor_timer, who({&launcher})};
  const model::Launcher* row = model::launcher_named(process.program);
  for (const model::Thread& thread : process.threads) {
    if (!thread.wait->timed) continue;
    // The side threads of MPI's launchers wake once an hour or so, and their time-outs are kept by the main one.
    const bool is_a_tick = (row != nullptr && row->ticks) || (thread.tid != process.pid && !may_be_the_users);
    if (!is_a_tick) return Veto{VetoReason::ancestor_timer, who({&launcher}), {}, thread.wait->runs_out_within};
    used.insert(Exemption::launchers_tick);
  }
  return std::nullopt;
}

std::optional<Veto> unread_alarm(const ThreadView& thread, const PartView& part, Exemptions& used) {
  if (!thread.process->exposure->alarm_unread) return std::nullopt;
  const ThreadView* parent = parent_of(thread, part.graph);
  // `why` has seldom a recorder to ask, and ends nothing.
  if (parent != nullptr && !only_launches(*parent->process) && !part.evidence.rules.brief_watch)
    return Veto{VetoReason::unread, {}, {"its-alarm"}};
  used.insert(Exemption::unread_alarm);
  return std::nullopt;
}

std::optional<Veto> plan_around(const PartView& task, const WaitGraph& around, Exemptions& used) {
  const auto known = task.evidence.tasks.find(task.key.task);
  const model::Task described = known == task.evidence.tasks.end() ? model::Task{} : known->second;
  // The user has said that its children are independent, or its driver cannot be told from the script.
  if (described.farm == Farm::pylauncher || described.farm == Farm::declared) {
    used.insert(Exemption::farm_driver);
    return std::nullopt;
  }
  for (const ThreadView& thread : around.threads()) {
    const model::Process& process = *thread.process;
    if (thread.is_main() && has_started(thread, task.graph, described)) {
      if (auto veto = plan_above(thread, described.farm, around, used)) return veto;
    }
    const bool wakes_in_the_background = process.monitor || (process.background && has_a_timer(thread, around));
    const ThreadView* parent = parent_of(thread, around);
    const bool is_of_the_farm = runs_a_farm(process) || (parent != nullptr && runs_a_farm(*parent->process));
    if (wakes_in_the_background && !is_of_the_farm) return veto_by_loop(thread, around, false);
  }
  return std::nullopt;
}

std::optional<Veto> may_be_a_helper_step(const PartView& task, const Around& around) {
  const model::Evidence& evidence = task.evidence;
  const auto known = evidence.tasks.find(task.key.task);
  if (known == evidence.tasks.end() || known->second.farm != Farm::steps) return std::nullopt;
  if (!around.all_tasks_are_closed) return Veto{VetoReason::tasks_run};
  for (const ThreadView& thread : around.script.threads()) {
    if (!only_waits_for_steps(thread)) return Veto{VetoReason::tasks_run, who({&thread})};
  }
  const Seconds left = patience_for(evidence.rules, task.pace) - standstill_of(evidence.paces, "");
  return left > Seconds(0) ? std::optional(Veto{.reason = VetoReason::too_soon, .within = left}) : std::nullopt;
}

Veto veto_by_loop(const ThreadView& loop, const WaitGraph& graph, bool its_output_counts) {
  return {VetoReason::background_loop,
          who({&sleeper_behind(loop, graph)}),
          {"beside-a-loop", {{"its_output_counts", its_output_counts}}}};
}

const ThreadView& sleeper_behind(const ThreadView& thread, const WaitGraph& graph) {
  const ThreadView* parent = parent_of(thread, graph);
  return thread.process->program == "sleep" && parent != nullptr ? *parent : thread;
}

}  // namespace hangdog::judge::gate
