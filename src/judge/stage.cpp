#include "judge/stage.hpp"

#include <algorithm>
#include <unordered_map>

namespace hangdog::judge {
namespace {

using model::WaitKind;

// A side thread that wakes now and then, as for a heartbeat. Nobody is taken to be waiting for it.
bool only_ticks(const Actor& actor) {
  return !actor.is_main() && actor.activity == Activity::waiting && actor.wait().timed && !actor.thread->settled;
}

}  // namespace

void Stage::add(Casting& casting, const model::Node& node, const model::Process& process) {
  if (process.own_threads() == 0) return;
  const size_t first = actors_.size();
  casting.add(node, process, actors_);
  ranges_.try_emplace(&node, first, 0).first->second.second = actors_.size();
  Troupe& troupe = troupes_[process.identity.part];
  troupe.actors.add(static_cast<int32_t>(first), static_cast<int32_t>(actors_.size() - 1));
  troupe.world_size = std::max({troupe.world_size, process.identity.world_size, process.identity.rank + 1});
}

const Stage::Index& Stage::index_of(const model::Node& node) const {
  const auto [entry, is_new] = indices_.try_emplace(&node);
  if (const auto range = ranges_.find(&node); is_new && range != ranges_.end()) {
    for (size_t at = range->second.first; at < range->second.second; ++at) {
      auto& span = entry->second[actors_[at].process->pid];
      span = {span.empty() ? &actors_[at] : span.data(), span.size() + 1};
    }
  }
  return entry->second;
}

std::span<const Actor> Stage::actors_of(const model::Node& node, model::Pid pid) const {
  const Index& index = index_of(node);
  const auto found = index.find(pid);
  return found == index.end() ? std::span<const Actor>() : found->second;
}

const Actor* Stage::find_thread(const Actor& near, model::Pid tid) const {
  for (const auto& [pid, actors] : index_of(*near.node)) {
    if (pid != near.process->pid && !near.wait().between_processes) continue;
    const auto found =
        std::find_if(actors.begin(), actors.end(), [&](const Actor& actor) { return actor.thread->tid == tid; });
    if (found != actors.end()) return &*found;
  }
  return nullptr;
}

std::vector<model::Pid> Stage::children_of(const model::Node& node, model::Pid parent) const {
  std::vector<model::Pid> children;
  for (const auto& [pid, actors] : index_of(node)) {
    if (actors[0].process->parent == parent) children.push_back(pid);
  }
  return children;
}

std::vector<model::Pid> Stage::children_of(const Actor& parent) const {
  std::vector<model::Pid> children = children_of(*parent.node, parent.process->pid);
  if (const model::Pid wanted = parent.wait().owner)
    std::erase_if(children, [&](model::Pid pid) { return pid != wanted; });
  return children;
}

bool Stage::descends_from(const Actor& actor, model::Pid ancestor) const {
  for (auto above = actors_of(*actor.node, actor.process->parent); !above.empty();
       above = actors_of(*actor.node, above[0].process->parent)) {
    if (above[0].process->pid == ancestor) return true;
  }
  return false;
}

// A vertex is an actor or, offset by their number, the whole of the process whose first actor that is.
std::vector<size_t> Stage::successors(size_t vertex) const {
  std::vector<size_t> next;
  const Actor& actor = actors_[vertex % actors_.size()];
  if (vertex >= actors_.size()) {
    for (const Actor& thread : actors_of(*actor.node, actor.process->pid)) {
      if (!only_ticks(thread)) next.push_back(&thread - actors_.data());
    }
    return next;
  }
  const auto add_process = [&](model::Pid pid) {
    const auto actors = actors_of(*actor.node, pid);
    if (!actors.empty()) next.push_back(actors_.size() + (actors.data() - actors_.data()));
  };
  const model::Wait& wait = actor.wait();
  if (actor.activity == Activity::in_pool) add_process(actor.process->pid);
  if (actor.activity != Activity::waiting) return next;
  if (wait.kind == WaitKind::mutex || wait.kind == WaitKind::join) {
    if (const Actor* owner = find_thread(actor, wait.owner)) next.push_back(owner - actors_.data());
  } else if (wait.kind == WaitKind::condition) {
    add_process(actor.process->pid);
    for (const auto& [pid, actors] : index_of(*actor.node)) {
      const model::Process& other = *actors[0].process;
      const bool kin =
          other.parent == actor.process->parent || other.parent == actor.process->pid || pid == actor.process->parent;
      const bool shares_it = wait.sharers ? std::ranges::count(wait.sharers->peers, pid) > 0 : kin;
      if (wait.between_processes && shares_it && !other.identity.launcher) add_process(pid);
    }
  } else if (wait.kind == WaitKind::child || wait.kind == WaitKind::signal ||
             (wait.kind == WaitKind::timer && actor.is_main())) {
    // One that sleeps while it has children is most likely polling for their end.
    for (const model::Pid child : children_of(actor)) add_process(child);
  } else if (wait.kind == WaitKind::file_lock) {
    add_process(wait.owner);
  }
  for (const model::Channel& channel : wait.channels) {
    for (const model::Pid peer : channel.peers) {
      const auto actors = actors_of(*actor.node, peer);
      if (!actors.empty() && actors[0].activity != Activity::launching) add_process(peer);
    }
  }
  return next;
}

// The strongly connected components that no edge leaves, by Tarjan's method without recursion.
Actors Stage::roots_from(const Actors& start) const {
  struct Mark {
    size_t order;
    size_t lowest;
    bool open = true;
    bool leads_out = false;
  };
  std::unordered_map<size_t, Mark> marks;
  std::vector<size_t> pending;
  std::vector<std::pair<size_t, std::vector<size_t>>> path;
  Actors roots;
  const auto enter = [&](size_t vertex) {
    marks.emplace(vertex, Mark{marks.size(), marks.size()});
    pending.push_back(vertex);
    path.emplace_back(vertex, successors(vertex));
  };
  const auto close_component = [&](size_t head) {
    const auto first = std::find(pending.rbegin(), pending.rend(), head).base() - 1;
    const bool terminal = std::none_of(first, pending.end(), [&](size_t vertex) { return marks.at(vertex).leads_out; });
    for (auto vertex = first; vertex != pending.end(); ++vertex) {
      marks.at(*vertex).open = false;
      if (terminal && *vertex < actors_.size()) roots.push_back(&actors_[*vertex]);
    }
    pending.erase(first, pending.end());
  };
  for (const Actor* actor : start) {
    if (const size_t vertex = actor - actors_.data(); !marks.contains(vertex) && !only_ticks(*actor)) enter(vertex);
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
