// The threads of one thing that can be ended by itself: a task, or the job apart from its tasks.
#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "judge/thread_view.hpp"

namespace hangdog::judge {

using Threads = std::vector<const ThreadView*>;

class WaitGraph {
 public:
  void reserve(size_t threads) { threads_.reserve(threads); }
  void add(ThreadClassifier& classifier, const model::Node& node, const model::Process& process);

  const std::vector<ThreadView>& threads() const { return threads_; }
  struct PartThreads {
    model::IdSet threads;  // by their place in threads()
    int32_t world_size = 0;
  };
  const std::map<model::Part, PartThreads>& parts() const { return parts_; }
  // The first thread of each srun and ssh.
  Threads with_addresses() const;
  // None if it is not in this graph.
  std::span<const ThreadView> threads_of(const model::Node& node, model::Pid pid) const;
  // The first thread of its parent. Null if that is not in this graph.
  const ThreadView* parent_of(const ThreadView& thread) const;
  const ThreadView* find_thread(const ThreadView& near, model::Pid tid) const;
  std::vector<model::Pid> children_of(const model::Node& node, model::Pid parent) const;
  // Those that it waits for, if it names one; else all.
  std::vector<model::Pid> children_of(const ThreadView& parent) const;
  bool descends_from(const ThreadView& thread, model::Pid ancestor) const;

  // Follows who waits for whom from `start`, to those that wait for nobody here, or only for one another.
  Threads roots_from(const Threads& start) const { return ends_from(start, false); }
  // The same for blame, which passes over the threads that only serve others.
  Threads culprits_from(const Threads& start) const { return ends_from(start, true); }
  // Of the pool whose results it awaits.
  Threads workers_of(const ThreadView& thread, model::PoolDuty duty) const;
  // Those of a pool or DataLoader that have yet to bring it a result.
  Threads busy_workers_of(const ThreadView& thread) const;

 private:
  // The threads of each process of a node, built for the nodes that are asked about.
  using Index = std::map<model::Pid, std::span<const ThreadView>>;
  const Index& index_of(const model::Node& node) const;
  std::vector<size_t> successors(size_t vertex, bool for_blame) const;
  Threads ends_from(const Threads& start, bool for_blame) const;

  std::vector<ThreadView> threads_;
  std::vector<size_t> with_addresses_;
  std::map<model::Part, PartThreads> parts_;
  std::unordered_map<const model::Node*, std::pair<size_t, size_t>> ranges_;
  mutable std::map<const model::Node*, Index> indices_;
};

}  // namespace hangdog::judge
