// A program and its workers wait for one another, through sockets or through a scheduler of their own.
#include <csignal>
#include <set>

#include "judge/causes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> nested_task(const PartView& part) {
  const Threads tasks = PartView::select(part.threads, [](const ThreadView& thread) {
    return thread.role() == model::WorkerRole::task_awaits_a_task && thread.activity == Activity::waiting;
  });
  // Any other thread with the user's frames may be running the task that these wait for.
  const auto may_be_at_work = [](const ThreadView* thread) {
    return !thread->serves && thread->role() == model::WorkerRole::none &&
           thread->duty() != model::PoolDuty::awaits_results && thread->traits != nullptr &&
           (thread->traits->of_the_user || thread->runs());
  };
  if (tasks.empty() || std::ranges::any_of(part.threads, may_be_at_work)) return std::nullopt;
  return blame(tasks, model::Cause::deadlock,
               {"task-awaits-task", {{"who", who_and_where(part, tasks)}, {"where", place_of(*tasks[0])}}});
}

// Of Python's pools, only that of multiprocessing goes on when a worker dies. It starts another, and loses the task.
std::optional<Diagnosis> lost_task(const PartView& part) {
  for (const ThreadView* parent : part.roots) {
    if (parent->duty() != model::PoolDuty::awaits_results || parent->activity != Activity::waiting ||
        !part.graph.busy_workers_of(*parent).empty())
      continue;
    const auto& child = parent->process->failed_child;
    const ThreadView* collector = child ? part.graph.find_thread(*parent, child->collector) : nullptr;
    const bool end_is_known = collector != nullptr && collector->duty() == model::PoolDuty::manages;
    const Threads idle = part.graph.workers_of(*parent, model::PoolDuty::awaits_work);
    const auto is_a_replacement = [](const ThreadView* worker) { return worker->traits->pool_role.is_a_replacement; };
    // Workers also retire, and then one of the user's generators or callbacks may be what holds things up, or the
    // pool's shutdown.
    const auto may_hold_it_up = [&](const ThreadView& thread) {
      return &thread != parent && thread.traits != nullptr &&
             (thread.traits->pool_role.is_called_back || thread.traits->pool_role.shuts_down ||
              (!thread.serves && thread.traits->of_the_user));
    };
    const bool is_likely =
        std::ranges::any_of(idle, is_a_replacement) &&
        std::ranges::none_of(part.graph.threads_of(*parent->node, parent->process->pid), may_hold_it_up);
    if (idle.empty() || !(end_is_known || is_likely)) continue;
    const model::FailedChild worker = end_is_known ? *child : model::FailedChild{};
    return blame(
        {parent}, model::Cause::rank_exited,
        {"worker-died",
         {{"pid", only_if(end_is_known, worker.pid)},
          {"signal", only_if(worker.exit.signal.has_value(), model::signal_name(worker.exit.signal.value_or(0)))},
          {"status", worker.exit.code},
          {"killed", worker.exit.signal == SIGKILL},
          {"who", who_and_where(part, {parent})},
          {"where", place_of(*parent)}}});
  }
  return std::nullopt;
}

void add_pool(const PartView& part, Diagnosis& diagnosis) {
  if (diagnosis.blamed.empty()) return;
  const ThreadView& root = *diagnosis.blamed[0];
  const auto leads_to_the_root = [&](const ThreadView* worker) {
    return worker == &root || (worker->node == root.node && worker->process != root.process &&
                               part.graph.descends_from(root, worker->process->pid));
  };
  for (const ThreadView* parent : part.threads) {
    if (parent->duty() != model::PoolDuty::awaits_results || parent == &root) continue;
    const Threads busy = part.graph.busy_workers_of(*parent);
    const auto found = std::ranges::find_if(busy, leads_to_the_root);
    if (found == busy.end()) continue;
    const ThreadView& worker = **found;
    model::Observations& seen = diagnosis.finding.observations;
    seen.insert(seen.begin() + 1, {"in-pool-worker",
                                   {{"pool", parent->traits->pool_role.pool},
                                    {"pid", worker.process->pid},
                                    {"thread", only_if(!worker.is_main(), worker.snapshot->tid)},
                                    {"activity", activity_of(worker)},
                                    {"task_where", place_of(worker)},
                                    {"who", who({parent})},
                                    {"where", place_of(*parent)}}});
    // The child that a task has started seldom has a line to show.
    if (&worker != &root) diagnosis.blamed.push_back(&worker);
    return;
  }
}

std::optional<Diagnosis> mutual_wait(const PartView& part) {
  std::set<std::pair<const model::Node*, model::Pid>> processes;
  for (const ThreadView* root : part.roots) processes.emplace(root->node, root->process->pid);
  const auto waits_for_the_others = [&](const ThreadView* root) {
    const auto leads_to_one = [&](const model::Channel& channel) {
      return channel.kind == model::ChannelKind::socket && std::ranges::any_of(channel.peers, [&](model::Pid peer) {
               return peer != root->process->pid && processes.contains({root->node, peer});
             });
    };
    const auto leads_outside = [](const model::Channel& channel) {
      return channel.kind == model::ChannelKind::socket && (channel.peers.empty() || !channel.outsiders.empty());
    };
    const auto& channels = root->wait().channels;
    return root->waits_in(model::WaitKind::channel) && std::ranges::any_of(channels, leads_to_one) &&
           std::ranges::none_of(channels, leads_outside);
  };
  if (part.roots.empty() || !std::ranges::all_of(part.roots, waits_for_the_others)) return std::nullopt;
  return blame(part.roots, model::Cause::deadlock,
               {"wait-for-one-another", {{"who", who_and_where(part, part.roots)}}});
}

}  // namespace hangdog::judge
