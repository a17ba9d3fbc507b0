// A program and its workers wait for one another, through sockets or through a scheduler of their own.
#include <set>

#include "judge/causes.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> nested_task(const PartView& part) {
  const Threads tasks = PartView::select(part.threads, [](const ThreadView& thread) {
    return thread.role() == model::WorkerRole::task_awaits_a_task && thread.activity == Activity::waiting;
  });
  // Any other thread with the user's frames may be running the task that these wait for.
  const auto may_be_at_work = [](const ThreadView* thread) {
    return !thread->serves && thread->role() == model::WorkerRole::none && thread->traits != nullptr &&
           (thread->traits->of_the_user || thread->runs());
  };
  if (tasks.empty() || std::ranges::any_of(part.threads, may_be_at_work)) return std::nullopt;
  return blame(tasks, model::Cause::deadlock,
               {"task-awaits-task", {{"who", who_and_where(part, tasks)}, {"where", place_of(*tasks[0])}}});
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
