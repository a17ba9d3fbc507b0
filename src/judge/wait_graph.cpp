#include "judge/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>

namespace hangdog::judge {
namespace {

using model::WaitKind;

// A side thread that wakes now and then, as for a heartbeat. Nobody is taken to be waiting for it.
bool only_ticks(const ThreadView& thread) {
  return !thread.is_main() && thread.activity == Activity::waiting && thread.wait().timed && !thread.snapshot->settled;
}

bool is_passed_over(const ThreadView& thread, bool for_blame) {
  return only_ticks(thread) || (for_blame && thread.serves);
}

}  // namespace

void WaitGraph::add(ThreadClassifier& classifier, const model::Node& node, const model::Process& process) {
  if (process.own_threads() == 0) return;
  const size_t first = threads_.size();
  classifier.add(node, process, threads_);
  ranges_.try_emplace(&node, first, 0).first->second.second = threads_.size();
  if (!process.launch->addresses.empty()) with_addresses_.push_back(first);
  PartThreads& members = parts_[process.identity.part];
  members.threads.add(static_cast<int32_t>(first), static_cast<int32_t>(threads_.size() - 1));
  members.world_size = std::max({members.world_size, process.identity.world_size, process.identity.rank + 1});
}

Threads WaitGraph::with_addresses() const {
  Threads threads;
  for (const size_t index : with_addresses_) threads.push_back(&threads_[index]);
  return threads;
}

const WaitGraph::Index& WaitGraph::index_of(const model::Node& node) const {
  const auto [entry, is_new] = indices_.try_emplace(&node);
  if (const auto range = ranges_.find(&node); is_new && range != ranges_.end()) {
    for (size_t at = range->second.first; at < range->second.second; ++at) {
      auto& span = entry->second[threads_[at].process->pid];
      span = {span.empty() ? &threads_[at] : span.data(), span.size() + 1};
    }
  }
  return entry->second;
}

std::span<const ThreadView> WaitGraph::threads_of(const model::Node& node, model::Pid pid) const {
  const Index& index = index_of(node);
  const auto found = index.find(pid);
  return found == index.end() ? std::span<const ThreadView>() : found->second;
}

const ThreadView* WaitGraph::parent_of(const ThreadView& thread) const {
  const auto parent = threads_of(*thread.node, thread.process->parent);
  return parent.empty() ? nullptr : parent.data();
}

const ThreadView* WaitGraph::find_thread(const ThreadView& near, model::Pid tid) const {
  for (const auto& [pid, threads] : index_of(*near.node)) {
    if (pid != near.process->pid && !near.wait().between_processes) continue;
    const auto found = std::find_if(threads.begin(), threads.end(),
                                    [&](const ThreadView& thread) { return thread.snapshot->tid == tid; });
    if (found != threads.end()) return &*found;
  }
  return nullptr;
}

std::vector<model::Pid> WaitGraph::children_of(const model::Node& node, model::Pid parent) const {
  std::vector<model::Pid> children;
  for (const auto& [pid, threads] : index_of(node)) {
    if (threads[0].process->parent == parent) children.push_back(pid);
  }
  return children;
}

std::vector<model::Pid> WaitGraph::children_of(const ThreadView& parent) const {
  std::vector<model::Pid> children = children_of(*parent.node, parent.process->pid);
  if (const model::Pid wanted = parent.wait().owner)
    std::erase_if(children, [&](model::Pid pid) { return pid != wanted; });
  return children;
}

bool WaitGraph::descends_from(const ThreadView& thread, model::Pid ancestor) const {
  for (auto above = threads_of(*thread.node, thread.process->parent); !above.empty();
       above = threads_of(*thread.node, above[0].process->parent)) {
    if (above[0].process->pid == ancestor) return true;
  }
  return false;
}

Threads WaitGraph::workers_of(const ThreadView& thread, model::PoolDuty duty) const {
  Threads workers;
  const auto take = [&](const ThreadView& other) {
    if (other.duty() == duty) workers.push_back(&other);
  };
  if (thread.traits->pool_role.spans_processes && thread.rank() < 0) {
    std::ranges::for_each(threads_, take);
    return workers;
  }
  for (const auto& [pid, threads] : index_of(*thread.node)) {
    if (pid == thread.process->pid || descends_from(threads[0], thread.process->pid))
      std::ranges::for_each(threads, take);
  }
  std::ranges::sort(workers);
  return workers;
}

Threads WaitGraph::busy_workers_of(const ThreadView& thread) const {
  Threads workers;
  if (thread.duty() == model::PoolDuty::awaits_results) return workers_of(thread, model::PoolDuty::runs_a_task);
  if (thread.role() != model::WorkerRole::awaits_a_batch) return workers;
  for (const auto& [pid, threads] : index_of(*thread.node)) {
    if (threads[0].role() == model::WorkerRole::loads_a_batch && descends_from(threads[0], thread.process->pid))
      workers.push_back(threads.data());
  }
  return workers;
}

// A vertex is a thread or, offset by their number, the whole of the process whose first thread that is.
std::vector<size_t> WaitGraph::successors(size_t vertex, bool for_blame) const {
  std::vector<size_t> next;
  const ThreadView& thread = threads_[vertex % threads_.size()];
  if (vertex >= threads_.size()) {
    for (const ThreadView& sibling : threads_of(*thread.node, thread.process->pid)) {
      if (!is_passed_over(sibling, for_blame)) next.push_back(&sibling - threads_.data());
    }
    return next;
  }
  for (const ThreadView* worker : for_blame ? busy_workers_of(thread) : Threads())
    next.push_back(worker - threads_.data());
  if (!next.empty()) return next;
  const auto add_process = [&](model::Pid pid) {
    const auto threads = threads_of(*thread.node, pid);
    const auto only_serves = [&](const ThreadView& other) { return for_blame && is_passed_over(other, true); };
    if (!std::ranges::all_of(threads, only_serves))
      next.push_back(threads_.size() + (threads.data() - threads_.data()));
  };
  const model::Wait& wait = thread.wait();
  if (for_blame && thread.role() == model::WorkerRole::awaits_its_parent && thread.waits_in(WaitKind::timer))
    add_process(thread.process->parent);
  if (thread.activity == Activity::in_pool) add_process(thread.process->pid);
  if (thread.activity != Activity::waiting) return next;
  if (wait.kind == WaitKind::mutex || wait.kind == WaitKind::join) {
    if (const ThreadView* owner = find_thread(thread, wait.owner)) next.push_back(owner - threads_.data());
  } else if (wait.kind == WaitKind::condition) {
    add_process(thread.process->pid);
    for (const auto& [pid, threads] : index_of(*thread.node)) {
      const model::Process& other = *threads[0].process;
      const bool kin = other.parent == thread.process->parent || other.parent == thread.process->pid ||
                       pid == thread.process->parent;
      const bool shares_it = wait.sharers ? std::ranges::count(wait.sharers->peers, pid) > 0 : kin;
      if (wait.between_processes && shares_it && !other.identity.launcher) add_process(pid);
    }
  } else if (wait.kind == WaitKind::child || wait.kind == WaitKind::signal ||
             (wait.kind == WaitKind::timer && thread.is_main())) {
    // One that sleeps while it has children is most likely polling for their end.
    for (const model::Pid child : children_of(thread)) add_process(child);
  } else if (wait.kind == WaitKind::file_lock) {
    add_process(wait.owner);
  }
  for (const model::Channel& channel : wait.channels) {
    for (const model::Pid peer : channel.peers) {
      const auto threads = threads_of(*thread.node, peer);
      if (!threads.empty() && threads[0].activity != Activity::launching) add_process(peer);
    }
  }
  return next;
}

// The strongly connected components that no edge leaves, by Tarjan's method without recursion.
Threads WaitGraph::ends_from(const Threads& start, bool for_blame) const {
  struct Mark {
    size_t order;
    size_t lowest;
    bool open = true;
    bool leads_out = false;
  };
  std::unordered_map<size_t, Mark> marks;
  std::vector<size_t> pending;
  std::vector<std::pair<size_t, std::vector<size_t>>> path;
  Threads roots;
  const auto enter = [&](size_t vertex) {
    marks.emplace(vertex, Mark{marks.size(), marks.size()});
    pending.push_back(vertex);
    path.emplace_back(vertex, successors(vertex, for_blame));
  };
  const auto close_component = [&](size_t head) {
    const auto first = std::find(pending.rbegin(), pending.rend(), head).base() - 1;
    const bool terminal = std::none_of(first, pending.end(), [&](size_t vertex) { return marks.at(vertex).leads_out; });
    for (auto vertex = first; vertex != pending.end(); ++vertex) {
      marks.at(*vertex).open = false;
      if (terminal && *vertex < threads_.size()) roots.push_back(&threads_[*vertex]);
    }
    pending.erase(first, pending.end());
  };
  for (const ThreadView* thread : start) {
    if (const size_t vertex = thread - threads_.data(); !marks.contains(vertex) && !is_passed_over(*thread, for_blame))
      enter(vertex);
    while (!path.empty()) {
      auto& [vertex, next] = path.back();
      Mark& mark = marks.at(vertex);
      if (next.empty()) {
        if (mark.lowest == mark.order) close_component(vertex);
        path.pop_back();
      } else if (const auto seen = marks.find(next.back()); seen == marks.end()) {
        enter(next.back());
      } else {
        if (seen->second.open) mark.lowest = std::min(mark.lowest, seen->second.lowest);
        mark.leads_out |= !seen->second.open;
        next.pop_back();
      }
    }
  }
  std::sort(roots.begin(), roots.end());
  return roots;
}

}  // namespace hangdog::judge
