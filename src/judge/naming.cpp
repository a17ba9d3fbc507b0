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

bool all_are_ranks(const Actors& actors) {
  return std::all_of(actors.begin(), actors.end(), [](const Actor* actor) { return actor->rank() >= 0; });
}

size_t head_count(const Actors& actors) {
  const model::Culprits named = culprits_of(actors);
  return all_are_ranks(actors) ? named.ranks.size() : named.pids.size();
}

}  // namespace

model::Culprits culprits_of(const Actors& actors) {
  model::Culprits culprits;
  std::vector<model::Rank> ranks;
  std::unordered_map<const model::Node*, std::vector<bool>> processes_met;
  for (const Actor* const& actor : actors) {
    if (const Actor* next = upcoming(actors, actor)) fetch(next->process);
    const model::Node& node = *actor->node;
    const auto [met, is_new] = processes_met.try_emplace(&node, node.processes.size());
    if (is_new) culprits.hosts.push_back(node.host);
    auto is_met = met->second[actor->process - node.processes.data()];
    if (is_met) continue;
    is_met = true;
    if (actor->rank() >= 0) ranks.push_back(actor->rank());
    culprits.pids.push_back(actor->process->pid);
  }
  culprits.ranks = model::RankSet::of(std::move(ranks));
  culprits.hosts = model::sorted_hosts(std::move(culprits.hosts));
  return culprits;
}

std::string who(const Actors& actors) {
  const model::Culprits named = culprits_of(actors);
  if (all_are_ranks(actors)) return named.ranks.named();
  std::set<std::string> programs;
  for (const Actor* actor : actors) {
    if (programs.size() < 3) programs.insert(model::shortened(actor->process->program, 40));
  }
  const std::string names = model::listed({programs.begin(), programs.end()});
  if (named.pids.size() == 1) return fmt::format("{} (pid {})", names, named.pids[0]);
  return fmt::format("{} processes of {}", named.pids.size(), names);
}

std::string verb(const Actors& actors, std::string_view for_one, std::string_view for_several) {
  return std::string(head_count(actors) == 1 ? for_one : for_several);
}

std::string subject(const Actors& actors) {
  return all_are_ranks(actors) ? model::capitalised(who(actors)) : who(actors);
}

std::string thread_name(const Actor& actor) {
  if (actor.process->own_threads() == 1) return who({&actor});
  return fmt::format("{} of {}", actor.is_main() ? "the main thread" : fmt::format("thread {}", actor.thread->tid),
                     who({&actor}));
}

std::string on_hosts(const Scene& scene, const Actors& actors) {
  if (scene.evidence.nodes.size() + scene.evidence.absent.size() < 2) return "";
  return " on " + model::named_hosts(culprits_of(actors).hosts);
}

std::string in_place(const Actor& actor) {
  if (actor.own == nullptr) return "";
  const model::Place place = model::place_of(*actor.own);
  const std::string function =
      place.function == "<module>" ? "the script's top level" : model::shortened(place.function, 60);
  if (place.line == 0) return " in " + function;
  return fmt::format(" in {} ({}:{})", function, model::base_name(place.file), place.line);
}

std::string doing(const Actor& actor) {
  switch (actor.activity) {
    case Activity::computing:
      return "computing";
    case Activity::spinning:
      return "spinning";
    case Activity::in_mpi:
    case Activity::starting:
      return std::string(actor.mpi_call);
    case Activity::polling:
    case Activity::runtime_idle:
      return actor.mpi_call.empty() ? "polling MPI" : fmt::format("polling {}", actor.mpi_call);
    case Activity::on_gpu:
      return "waiting for a GPU";
    case Activity::in_pool:
      return "waiting for its threads";
    case Activity::stopped:
      return actor.thread->state == model::RunState::frozen ? "frozen" : "stopped";
    case Activity::debugged:
      return "held by a debugger";
    case Activity::launching:
      return "launching";
    case Activity::waiting:
      break;
  }
  const model::Wait& wait = actor.wait();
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
