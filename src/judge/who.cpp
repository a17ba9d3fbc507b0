#include "judge/who.hpp"

#include <set>
#include <unordered_map>

#include "model/host_list.hpp"
#include "model/runtimes.hpp"

namespace hangdog::judge {
namespace {

bool all_are_ranks(const Threads& threads) {
  return std::all_of(threads.begin(), threads.end(),
                     [](const ThreadView* thread) { return thread->rank() >= 0 && !is_a_ranks_child(*thread); });
}

// As what system() starts does.
bool descends_from_its_rank(const ThreadView& thread) {
  const auto& all = thread.node->processes;
  const model::Process* process = thread.process;
  for (size_t steps = 0; steps < all.size() && !process->mpi; ++steps) {
    const auto parent = std::ranges::find(all, process->parent, &model::Process::pid);
    if (parent == all.end() || parent->identity.rank != thread.rank()) return false;
    process = &*parent;
  }
  return process->mpi.has_value();
}

model::Observation activity_in(const model::Wait& wait) {
  switch (wait.kind) {
    case model::WaitKind::condition:
      if (wait.timed) return {"waits-for-a-while"};
      [[fallthrough]];
    case model::WaitKind::mutex:
    case model::WaitKind::file_lock:
      return {"waits-for-lock"};
    case model::WaitKind::join:
      return {"waits-for-thread"};
    case model::WaitKind::child:
      return {"waits-for-child"};
    case model::WaitKind::timer:
      return {"sleeps"};
    case model::WaitKind::signal:
      return {"waits-for-signal"};
    case model::WaitKind::page_fault:
      return {"waits-for-memory"};
    case model::WaitKind::file:
    case model::WaitKind::channel:
    case model::WaitKind::device:
      return {"blocked-in-call", {{"call", wait.call}}};
    case model::WaitKind::none:
    case model::WaitKind::unknown:
      break;
  }
  return {"waits"};
}

}  // namespace

bool has_outlived_its_rank(const ThreadView& thread) {
  const model::Identity& identity = thread.process->identity;
  return !thread.process->mpi && std::ranges::any_of(thread.node->departed, [&](const model::Departure& departure) {
    return departure.mpi && departure.identity.rank == identity.rank && departure.identity.part == identity.part;
  });
}

bool is_a_ranks_child(const ThreadView& thread) {
  const model::Process& process = *thread.process;
  if (thread.rank() < 0 || process.mpi || process.torch || !thread.call.empty()) return false;
  return (process.forked && process.uses_mpi) || has_outlived_its_rank(thread) || descends_from_its_rank(thread);
}

model::Culprits culprits_of(const Threads& threads) {
  model::Culprits culprits;
  std::vector<model::Rank> ranks;
  std::unordered_map<const model::Node*, std::vector<bool>> processes_met;
  for (const ThreadView* thread : threads) {
    const model::Node& node = *thread->node;
    const auto [met, is_new] = processes_met.try_emplace(&node, node.processes.size());
    if (is_new) culprits.hosts.push_back(node.host);
    auto is_met = met->second[thread->process - node.processes.data()];
    if (is_met) continue;
    is_met = true;
    if (thread->rank() >= 0) ranks.push_back(thread->rank());
    culprits.pids.push_back(thread->process->pid);
  }
  culprits.ranks = model::RankSet::of(std::move(ranks));
  culprits.hosts = model::sorted_hosts(std::move(culprits.hosts));
  return culprits;
}

model::Who who(const Threads& threads) {
  constexpr size_t most_programs = 4;  // one more than is shown
  if (all_are_ranks(threads)) {
    std::vector<model::Rank> ranks;
    ranks.reserve(threads.size());
    for (const ThreadView* thread : threads) ranks.push_back(thread->rank());
    return {model::RankSet::of(std::move(ranks))};
  }
  std::set<std::string> programs;
  for (const ThreadView* thread : threads) {
    if (programs.size() < most_programs) programs.insert(thread->process->program);
  }
  return {.pids = culprits_of(threads).pids, .programs = {programs.begin(), programs.end()}};
}

model::Who who_and_where(const PartView& part, const Threads& threads) {
  model::Who named = who(threads);
  if (part.evidence.nodes.size() + part.evidence.absent.size() > 1) named.hosts = culprits_of(threads).hosts;
  return named;
}

model::Who which_thread(const ThreadView& thread) {
  model::Who named = who({&thread});
  if (thread.process->own_threads() == 1) return named;
  named.thread = thread.snapshot->tid;
  named.main_thread = thread.is_main();
  return named;
}

std::optional<model::Place> place_of(const ThreadView& thread) {
  return thread.own == nullptr ? std::nullopt : std::optional(model::place_of(*thread.own));
}

model::Observation activity_of(const ThreadView& thread) {
  switch (thread.activity) {
    case Activity::computing:
      if (thread.traits != nullptr && thread.traits->compiles) return {"compiles"};
      return {"computes"};
    case Activity::spinning:
      return {"spins"};
    case Activity::in_mpi:
    case Activity::starting:
      if (thread.rendezvous() == nullptr) return {"in-mpi-call", {{"call", thread.call}}};
      [[fallthrough]];
    case Activity::in_collective:
      return {"in-call", {{"call", thread.call}}};
    case Activity::runtime_idle:
      return {"idles-in-scheduler"};
    case Activity::polling:
      return {"polls-mpi", {{"call", thread.call}}};
    case Activity::on_gpu:
      return {"waits-for-gpu"};
    case Activity::in_pool:
      return {"waits-for-team"};
    case Activity::stopped:
      if (thread.snapshot->state == model::RunState::frozen) return {"is-frozen"};
      return {"is-stopped"};
    case Activity::debugged:
      return {"is-debugged"};
    case Activity::launching:
      return {"launches"};
    case Activity::waiting:
      break;
  }
  if (thread.role() == model::WorkerRole::awaits_its_parent && thread.waits_in(model::WaitKind::timer))
    return {"waits-to-be-collected"};
  if (thread.role() == model::WorkerRole::awaits_a_batch) return {"waits-for-batch"};
  if (thread.duty() == model::PoolDuty::awaits_results) return {"waits-for-results"};
  if (thread.duty() == model::PoolDuty::awaits_work) return {"waits-for-work"};
  if (thread.traits != nullptr && thread.traits->past_its_script && thread.process->torch) return {"is-exiting"};
  if (thread.traits != nullptr && thread.traits->compiles) return {"compiles"};
  if (awaits_the_end_of_a_thread(thread)) return {"waits-for-thread"};
  if (awaits_a_notification(thread) && !thread.wait().timed) return {"waits-for-notification"};
  return activity_in(thread.wait());
}

}  // namespace hangdog::judge
