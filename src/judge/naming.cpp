#include "judge/naming.hpp"

#include <fmt/core.h>

#include <set>
#include <unordered_map>

#include "judge/fetch.hpp"
#include "model/host_list.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

bool all_are_ranks(const Threads& threads) {
  return std::all_of(threads.begin(), threads.end(), [](const ThreadView* thread) { return thread->rank() >= 0; });
}

size_t head_count(const Threads& threads) {
  const model::Culprits named = culprits_of(threads);
  return all_are_ranks(threads) ? named.ranks.size() : named.pids.size();
}

}  // namespace

model::Culprits culprits_of(const Threads& threads) {
  model::Culprits culprits;
  std::vector<model::Rank> ranks;
  std::unordered_map<const model::Node*, std::vector<bool>> processes_met;
  for (const ThreadView* const& thread : threads) {
    if (const ThreadView* next = upcoming(threads, thread)) fetch(next->process);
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

std::string who(const Threads& threads) {
  const model::Culprits named = culprits_of(threads);
  if (all_are_ranks(threads)) return named.ranks.named();
  std::set<std::string> programs;
  for (const ThreadView* thread : threads) {
    if (programs.size() < 3) programs.insert(model::shortened(thread->process->program, 40));
  }
  const std::string names = model::listed({programs.begin(), programs.end()});
  if (named.pids.size() == 1) return fmt::format("{} (pid {})", names, named.pids[0]);
  return fmt::format("{} processes of {}", named.pids.size(), names);
}

std::string verb(const Threads& threads, std::string_view for_one, std::string_view for_several) {
  return std::string(head_count(threads) == 1 ? for_one : for_several);
}

std::string subject(const Threads& threads) {
  return all_are_ranks(threads) ? model::capitalised(who(threads)) : who(threads);
}

std::string thread_name(const ThreadView& thread) {
  if (thread.process->own_threads() == 1) return who({&thread});
  return fmt::format("{} of {}", thread.is_main() ? "the main thread" : fmt::format("thread {}", thread.snapshot->tid),
                     who({&thread}));
}

std::string on_hosts(const PartView& part, const Threads& threads) {
  if (part.evidence.nodes.size() + part.evidence.absent.size() < 2) return "";
  return " on " + model::named_hosts(culprits_of(threads).hosts);
}

std::string in_place(const ThreadView& thread) {
  if (thread.own == nullptr) return "";
  const model::Place place = model::place_of(*thread.own);
  const std::string function =
      place.function == "<module>" ? "the script's top level" : model::shortened(place.function, 60);
  if (place.line == 0) return " in " + function;
  return fmt::format(" in {} ({}:{})", function, model::base_name(place.file), place.line);
}

std::string doing(const ThreadView& thread) {
  switch (thread.activity) {
    case Activity::computing:
      return "computing";
    case Activity::spinning:
      return "spinning";
    case Activity::in_mpi:
    case Activity::starting:
      return std::string(thread.mpi_call);
    case Activity::polling:
    case Activity::runtime_idle:
      return thread.mpi_call.empty() ? "polling MPI" : fmt::format("polling {}", thread.mpi_call);
    case Activity::on_gpu:
      return "waiting for a GPU";
    case Activity::in_pool:
      return "waiting for its threads";
    case Activity::stopped:
      return thread.snapshot->state == model::RunState::frozen ? "frozen" : "stopped";
    case Activity::debugged:
      return "held by a debugger";
    case Activity::launching:
      return "launching";
    case Activity::waiting:
      break;
  }
  const model::Wait& wait = thread.wait();
  switch (wait.kind) {
    case model::WaitKind::mutex:
    case model::WaitKind::condition:
    case model::WaitKind::file_lock:
      return "waiting for a lock";
    case model::WaitKind::join:
      return "waiting for a thread";
    case model::WaitKind::child:
      return "waiting for a child";
    case model::WaitKind::timer:
      return "sleeping";
    case model::WaitKind::signal:
      return "waiting for a signal";
    case model::WaitKind::page_fault:
      return "waiting for memory";
    case model::WaitKind::file:
    case model::WaitKind::channel:
    case model::WaitKind::device:
      return "blocked in " + wait.call;
    case model::WaitKind::none:
    case model::WaitKind::unknown:
      break;
  }
  return "waiting";
}

}  // namespace hangdog::judge
