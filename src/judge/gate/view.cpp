#include "judge/gate/view.hpp"

#include "judge/who.hpp"
#include "model/launchers.hpp"
#include "model/text.hpp"

namespace hangdog::judge::gate {
namespace {

using model::Seconds;

// Nodes take their looks a moment apart, so ages from two of them differ by up to this.
constexpr Seconds skew_of_ages{1};

model::Veto unseen_veto(Observation what) { return {model::VetoReason::out_of_view, {}, std::move(what)}; }

model::Veto unseen_children_of(const ThreadView& parent) {
  return unseen_veto({"started-by", {{"who", who({&parent})}}});
}

// Such as the watchdog that srun forks once Slurm has made its step.
bool is_a_launchers_copy(const model::Process& process) { return process.forked && process.identity.launcher; }

// On a node whose ranks have ended, it stays until the others have.
bool is_a_daemon_of_mpi(const model::Process& process) {
  const model::Launcher* row = model::launcher_named(process.program);
  return row != nullptr && !row->rank.empty() && model::is_among(process.program, row->helpers);
}

bool starts_nothing_more(const model::Process& launcher) {
  return is_a_launchers_copy(launcher) || model::only_serves(launcher.program) || is_a_daemon_of_mpi(launcher);
}

bool has_children(const ThreadView& launcher, const WaitGraph& graph) {
  return !graph.children_of(*launcher.node, launcher.process->pid).empty();
}

// What it starts tells nobody who has asked for it.
bool launches_without_a_trace(const ThreadView& thread, const WaitGraph& graph) {
  const model::Launcher* row =
      model::starts_remotely(thread.process->program) ? model::launcher_named(thread.process->program) : nullptr;
  return row != nullptr && row->caller.empty() && !is_a_launchers_copy(*thread.process) && !has_children(thread, graph);
}

bool names_a_lost_node(const model::Process& relay, const model::Evidence& evidence) {
  return std::ranges::any_of(evidence.absent, [&](const model::AbsentNode& node) {
    return std::ranges::any_of(*relay.command, [&](std::string_view word) {
      const std::string_view host = word.substr(word.find('@') + 1);
      return host.substr(0, host.find('.')) == std::string_view(node.host).substr(0, node.host.find('.'));
    });
  });
}

bool had_ranks_that_ended(const ThreadView& launcher, const model::Evidence& evidence) {
  const model::Process& process = *launcher.process;
  return std::ranges::any_of(evidence.nodes, [&](const model::Node& node) {
    return std::ranges::any_of(node.departed, [&](const model::Departure& rank) {
      return (&node == launcher.node && rank.identity.launched_by == process.pid) ||
             std::ranges::count(process.launch->addresses, ":" + std::to_string(rank.identity.srun_port)) > 0;
    });
  });
}

std::optional<model::Veto> unseen_launch(const Assessment& assessment, Exemptions& used) {
  const Launched launched(assessment);
  const WaitGraph& graph = assessment.part->graph;
  for (const ThreadView& thread : graph.threads()) {
    const model::Process& process = *thread.process;
    if (thread.activity == Activity::in_mpi || !thread.is_main() || process.monitor ||
        !model::starts_remotely(process.program))
      continue;
    const bool awaits_its_step = model::starts_steps(process.program) && !has_children(thread, graph);
    if (!awaits_its_step && !launched.is_in_view(thread, used) &&
        !had_ranks_that_ended(thread, assessment.part->evidence))
      return unseen_children_of(thread);
  }
  return std::nullopt;
}

}  // namespace

bool has_started_anything(const ThreadView& launcher, const model::Evidence& evidence) {
  const model::Process& process = *launcher.process;
  if (starts_nothing_more(process)) return true;
  if (!model::starts_steps(process.program))
    return std::ranges::count(launcher.node->processes, process.pid, &model::Process::parent) > 0;
  const auto is_of_its_step = [&](const model::Process& other) {
    const auto& callers = other.launch->callers;
    return std::ranges::find_first_of(callers, process.launch->addresses) != callers.end();
  };
  return std::ranges::any_of(
      evidence.nodes, [&](const model::Node& node) { return std::ranges::any_of(node.processes, is_of_its_step); });
}

const Launched::Ties& Launched::ties() const {
  if (ties_) return *ties_;
  Ties& ties = *(ties_ = Ties{});
  const WaitGraph& graph = assessment_.part->graph;
  std::set<std::string_view> addresses;
  const model::Launch* last = nullptr;
  for (const ThreadView& thread : graph.threads()) {
    if (!thread.is_main()) continue;
    if (thread.activity != Activity::in_mpi && launches_without_a_trace(thread, graph)) ++ties.untraced_launchers;
    const model::Launch* launch = thread.process->launch.get();
    if (std::exchange(last, launch) == launch) continue;
    addresses.insert(launch->addresses.begin(), launch->addresses.end());
    ties.callers.insert(launch->callers.begin(), launch->callers.end());
  }
  if (ties.untraced_launchers != 1) return ties;
  for (const ThreadView& thread : graph.threads()) {
    if (thread.rank() < 0) continue;
    const ThreadView* first = &thread;
    while (const ThreadView* above = graph.parent_of(*first)) first = above;
    const auto is_a_launchers = [&](const std::string& caller) { return addresses.contains(caller); };
    const bool came_by_a_daemon = first->rank() >= 0 || is_a_daemon_of_mpi(*first->process);
    if (came_by_a_daemon && std::ranges::none_of(first->process->launch->callers, is_a_launchers))
      ties.youngest_unclaimed = std::min(ties.youngest_unclaimed, first->process->age);
  }
  return ties;
}

bool Launched::is_in_view(const ThreadView& launcher, Exemptions& used) const {
  const model::Process& process = *launcher.process;
  const WaitGraph& graph = assessment_.part->graph;
  if (starts_nothing_more(process)) return true;
  const bool is_relay = model::is_relay(process.program);
  const auto by = [&](Exemption exemption) {
    used.insert(exemption);
    return true;
  };
  if (is_relay || model::starts_steps(process.program)) {
    const auto has_called = [&](const std::string& address) { return ties().callers.contains(address); };
    if (std::ranges::any_of(process.launch->addresses, has_called)) return !is_relay || by(Exemption::relay_in_view);
  } else if (has_children(launcher, graph)) {
    return true;
  } else if (launches_without_a_trace(launcher, graph) && ties().untraced_launchers == 1 &&
             ties().youngest_unclaimed <= process.age + skew_of_ages) {
    return by(Exemption::only_launcher_left);
  }
  const bool may_have_lost_them = assessment_.diagnosis.finding.cause == model::Cause::node_lost &&
                                  (!is_relay || names_a_lost_node(process, assessment_.part->evidence));
  return may_have_lost_them && by(Exemption::launcher_of_a_lost_node);
}

std::optional<model::Veto> gap_in_view(const model::Evidence& evidence, const Assessment& assessment,
                                       Exemptions& used) {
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
  return unseen_launch(assessment, used);
}

}  // namespace hangdog::judge::gate
