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

// Someone's own script may have a launcher's name.
bool is_a_script(const model::Process& process) {
  return !process.command->empty() && !model::base_name(process.command->front()).starts_with(process.program);
}

// Its parent or, where a daemon has started it, the srun or ssh that asked for that.
const ThreadView* starter_of(const ThreadView& thread, const WaitGraph& graph) {
  const std::vector<std::string>& callers = thread.process->launch->callers;
  if (const ThreadView* parent = parent_of(thread, graph); parent != nullptr || callers.empty()) return parent;
  const auto starter = std::ranges::find_if(graph.threads(), [&](const ThreadView& other) {
    const std::vector<std::string>& addresses = other.process->launch->addresses;
    return other.process != thread.process && std::ranges::find_first_of(addresses, callers) != addresses.end();
  });
  return starter == graph.threads().end() ? nullptr : &*starter;
}

bool only_passes_the_status_on(const model::Process& process) {
  const model::Launcher* row = model::launcher_named(process.program);
  if (row == nullptr || !only_launches(process) || process.launch->goes_on_by_itself) return false;
  const bool may_be_the_users = model::runs_a_shell(*process.command) || (is_a_script(process) && !row->ticks);
  return !may_be_the_users && (row->farm == Farm::none || row->farm == Farm::steps);
}

// Whether anything above the process may go on after its end.
bool a_script_follows(const ThreadView& thread, const WaitGraph& graph) {
  // Addresses come from the job, and might lead round in a circle.
  constexpr int deepest = 16;
  const ThreadView* above = starter_of(thread, graph);
  for (int depth = 0; above != nullptr && depth < deepest && only_passes_the_status_on(*above->process); ++depth)
    above = starter_of(*above, graph);
  return above != nullptr;
}

// The launcher is going to give up, by `what`. That is a plan if a script, a retry or a farm then goes on.
std::optional<Veto> giving_up(const ThreadView& launcher, Observation what, const WaitGraph& graph, Exemptions& used) {
  const model::Process& process = *launcher.process;
  if (!process.identity.part.task.empty() || process.launch->goes_on_by_itself || a_script_follows(launcher, graph))
    return Veto{VetoReason::ancestor_timer, who({&launcher}), std::move(what)};
  used.insert(Exemption::last_time_out);
  return std::nullopt;
}

std::optional<Veto> time_out_of(const ThreadView& launcher, const WaitGraph& graph, Exemptions& used) {
  const std::string& time_out = launcher.process->launch->time_out;
  if (time_out.empty()) return std::nullopt;
  return giving_up(launcher, {"named", {{"name", time_out}}}, graph, used);
}

bool a_rank_may_have_failed(const Assessment& assessment) {
  return std::ranges::any_of(assessment.parts, [](const PartView& part) {
    return std::ranges::any_of(part.gone, [](const GoneRank& rank) { return rank.departure->exit.code != 0; });
  });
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

const model::Task& described(const PartView& task) {
  static const model::Task unknown;
  const auto known = task.evidence.tasks.find(task.key.task);
  return known == task.evidence.tasks.end() ? unknown : known->second;
}

// The user has said so by --tasks. PyLauncher's driver cannot be told from a script that polls.
bool are_independent(Farm farm) { return farm == Farm::pylauncher || farm == Farm::declared; }

// The process that has started the task. A step's is the srun that its processes call back.
bool has_started(const ThreadView& starter, const WaitGraph& members, const model::Task& task) {
  if (task.farm != Farm::steps) return !members.children_of(*starter.node, starter.process->pid).empty();
  return std::ranges::count(starter.process->launch->addresses, ":" + std::to_string(task.srun_port)) > 0;
}

std::optional<Veto> plan_above(const ThreadView& starter, const WaitGraph& around, Exemptions& used) {
  for (const ThreadView* above = &starter; above != nullptr; above = parent_of(*above, around)) {
    if (auto veto = time_out_of(*above, around, used)) return veto;
    for (const ThreadView& thread : around.threads_of(*above->node, above->process->pid)) {
      if (!has_a_timer(thread, around)) continue;
      if (!runs_a_farm(*thread.process)) return Veto{VetoReason::ancestor_timer, who({&thread})};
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

std::optional<Veto> plan_of_launcher(const ThreadView& launcher, const Assessment& assessment, Exemptions& used) {
  const model::Process& process = *launcher.process;
  const WaitGraph& graph = assessment.part->graph;
  if (!process.exposure) return Veto{VetoReason::unread, who({&launcher})};
  if (auto veto = time_out_of(launcher, graph, used)) return veto;
  // torchrun then asks the other ranks to end, and kills them after a time of grace.
  if (model::starts_torch_ranks(process.program, *process.command) && a_rank_may_have_failed(assessment)) {
    if (auto veto = giving_up(launcher, {}, graph, used)) return veto;
  }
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
  // `why` has seldom a recorder to ask, and ends nothing.
  if (!part.evidence.rules.brief_watch && a_script_follows(thread, part.graph))
    return Veto{VetoReason::unread, {}, {"its-alarm"}};
  used.insert(Exemption::unread_alarm);
  return std::nullopt;
}

std::optional<Veto> inherited_cpu_limit(const ThreadView& thread, const PartView& part, Exemptions& used) {
  const auto& limit = thread.process->exposure->inherited_cpu_limit;
  const auto runs = [](const model::Thread& one) { return one.state == model::RunState::running; };
  if (!limit || std::ranges::none_of(thread.process->threads, runs)) return std::nullopt;
  // A site's limit for the whole allocation is never reached before the time limit.
  const model::Job& job = part.evidence.job;
  const bool comes_first = !job.time_left || *limit < job.age + *job.time_left;
  if (comes_first && a_script_follows(thread, part.graph)) return Veto{VetoReason::timer, {}, {"cpu-time-limit"}};
  used.insert(Exemption::inherited_cpu_limit);
  return std::nullopt;
}

std::optional<Veto> plan_around(const PartView& task, const WaitGraph& around, Exemptions& used) {
  if (are_independent(described(task).farm)) {
    used.insert(Exemption::farm_driver);
    return std::nullopt;
  }
  for (const ThreadView& thread : around.threads()) {
    const model::Process& process = *thread.process;
    if (thread.is_main() && has_started(thread, task.graph, described(task))) {
      if (auto veto = plan_above(thread, around, used)) return veto;
    }
    const bool wakes_in_the_background = process.monitor || (process.background && has_a_timer(thread, around));
    const ThreadView* parent = parent_of(thread, around);
    const bool is_of_the_farm = runs_a_farm(process) || (parent != nullptr && runs_a_farm(*parent->process));
    if (wakes_in_the_background && !is_of_the_farm) return veto_by_loop(thread, around, false);
  }
  return std::nullopt;
}

std::optional<Veto> may_be_a_helper(const PartView& task, const Around& around) {
  const model::Evidence& evidence = task.evidence;
  const Farm farm = described(task).farm;
  if (are_independent(farm)) return std::nullopt;
  if (!around.all_tasks_are_stuck) return Veto{VetoReason::tasks_run};
  // Any other farm has a launcher that waits for each task.
  for (const ThreadView& thread : around.script.threads()) {
    if (farm == Farm::steps && !only_waits_for_steps(thread)) return Veto{VetoReason::tasks_run, who({&thread})};
  }
  // The next task may be about to start.
  constexpr Seconds between_tasks{5};
  const auto script = evidence.paces.find({});
  if (script == evidence.paces.end()) return std::nullopt;
  const Seconds left = std::min(between_tasks, evidence.rules.patience) - script->second.standstill();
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
