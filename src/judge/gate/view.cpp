#include "judge/gate/view.hpp"

#include "judge/who.hpp"
#include "model/launchers.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Seconds;

// Nodes take their looks a moment apart, so ages from two of them differ by up to this.
constexpr Seconds skew_of_ages{1};
// A step's first process comes this soon after the step is made.
constexpr Seconds start_of_a_step{5};

model::Veto unseen_veto(Observation what) { return {model::VetoReason::out_of_view, {}, std::move(what)}; }

model::Veto unseen_children_of(const ThreadView& parent) {
  return unseen_veto({"started-by", {{"who", who({&parent})}}});
}

// srun forks a watchdog of its own once Slurm has made its step.
bool is_watchdog_of_srun(const model::Process& process) {
  return model::starts_steps(process.program) && process.forked;
}

bool any_node(const model::Evidence& evidence, auto test) { return std::ranges::any_of(evidence.nodes, test); }

// Whether some process has come from a daemon since this launcher began, or ranks have been seen to come and go.
bool has_had_arrivals(const ThreadView& launcher, const model::Evidence& evidence) {
  return any_node(evidence, [&](const model::Node& node) {
    return (!node.departed.empty() && launcher.process->identity.launcher) ||
           std::ranges::any_of(
               node.arrivals, [&](const auto& arrival) { return arrival.age <= launcher.process->age + skew_of_ages; });
  });
}

// Each srun needs a step of its own in view. One whose processes have ended counts where it can hardly be another's.
const ThreadView* srun_without_a_step(Threads watchdogs, const model::Evidence& evidence) {
  std::map<std::string, model::Arrival> steps;
  for (const model::Node& node : evidence.nodes) {
    for (const model::Arrival& arrival : node.arrivals) {
      if (arrival.step.empty()) continue;
      model::Arrival& step = steps[arrival.step];
      step = {arrival.step, std::max(step.age, arrival.age), step.lives || arrival.lives};
    }
  }
  std::ranges::sort(watchdogs, {}, [](const ThreadView* thread) { return thread->process->age; });
  for (const ThreadView* srun : watchdogs) {
    const Seconds age = srun->process->age;
    const bool exports_all = std::ranges::none_of(*srun->process->command,
                                                  [](const std::string& word) { return word.starts_with("--export"); });
    auto own = std::ranges::find_if(
        steps, [&](const auto& step) { return step.second.lives && step.second.age <= age + skew_of_ages; });
    if (own == steps.end() && exports_all) {
      own = std::ranges::find_if(
          steps, [&](const auto& step) { return step.second.age <= age && step.second.age >= age - start_of_a_step; });
    }
    if (own == steps.end()) return srun;
    steps.erase(own);
  }
  return nullptr;
}

std::optional<model::Veto> unseen_launch(const model::Evidence& evidence, const Assessment& assessment) {
  Threads watchdogs;
  for (const PartView& part : assessment.parts) {
    for (const ThreadView* thread : part.threads) {
      if (thread->activity == Activity::in_mpi || !thread->is_main()) continue;
      const model::Process& process = *thread->process;
      if (is_watchdog_of_srun(process)) watchdogs.push_back(thread);
      if (!model::starts_steps(process.program) && model::starts_remotely(process.program) && !process.monitor &&
          !has_launched(*thread, part))
        return unseen_children_of(*thread);
    }
  }
  const ThreadView* watchdog = watchdogs.empty() ? nullptr : srun_without_a_step(watchdogs, evidence);
  if (watchdog == nullptr) return std::nullopt;
  const auto srun = assessment.part->graph.threads_of(*watchdog->node, watchdog->process->parent);
  return unseen_children_of(srun.empty() ? *watchdog : srun[0]);
}

}  // namespace

bool has_launched(const ThreadView& launcher, const PartView& part) {
  const model::Process& process = *launcher.process;
  if (is_watchdog_of_srun(process) || !part.graph.children_of(*launcher.node, process.pid).empty()) return true;
  if (model::only_serves(process.program)) return true;
  // A copy that a launcher has made of itself serves that one.
  if (process.forked && process.identity.launcher) return true;
  return !model::starts_steps(process.program) && has_had_arrivals(launcher, part.evidence);
}

std::optional<model::Veto> gap_in_view(const model::Evidence& evidence, const Assessment& assessment) {
  const std::string& task = assessment.part->key.task;
  if (task.empty() && std::ranges::any_of(evidence.paces, [](const auto& pace) { return !pace.first.task.empty(); }))
    return model::Veto{model::VetoReason::tasks_run};

  std::vector<std::string> unwatched;
  for (const model::AbsentNode& node : evidence.absent) {
    if (node.absence != model::Absence::lost) unwatched.push_back(node.host);
  }
  // A task reaches other nodes only through a launcher.
  const auto may_reach_other_nodes = [&] {
    return task.empty() || std::ranges::any_of(assessment.part->graph.threads(), [](const ThreadView& thread) {
             return thread.process->identity.launcher || model::starts_remotely(thread.process->program);
           });
  };
  if (!unwatched.empty() && may_reach_other_nodes()) return unseen_veto({"nodes", {{"hosts", Hosts{unwatched}}}});

  for (const PartView& part : assessment.parts) {
    model::RankSet unseen = part.unseen;
    for (const model::AbsentNode& node : evidence.absent) {
      if (node.absence != model::Absence::lost) continue;
      const auto known = std::ranges::find(node.ranks, part.key.world, [](const auto& entry) { return entry.first; });
      // Of a node that was lost before its ranks were seen, we know only that the missing ones must be there.
      unseen = known == node.ranks.end() ? model::RankSet() : unseen.without(known->second);
    }
    if (!unseen.empty()) return model::Veto{model::VetoReason::out_of_view, {unseen}};
  }
  // Only what it waits for tells a task that is stuck from one that waits its turn.
  for (const ThreadView& thread : task.empty() ? std::span<const ThreadView>() : assessment.part->graph.threads()) {
    const bool wait_is_unread = thread.waits_in(model::WaitKind::unknown) && thread.wait().call.empty();
    if (!thread.process->identity.launcher && (wait_is_unread || !thread.process->exposure))
      return model::Veto{model::VetoReason::unread, which_thread(thread)};
    // One that was seen to run during the look may have started its child only then.
    if (thread.waits_in(model::WaitKind::child) && thread.snapshot->cpu == 0 &&
        assessment.part->graph.children_of(*thread.node, thread.process->pid).empty())
      return unseen_children_of(thread);
  }
  if (assessment.diagnosis.finding.cause == model::Cause::node_lost) return std::nullopt;
  return unseen_launch(evidence, assessment);
}

}  // namespace hangdog::judge::gate
