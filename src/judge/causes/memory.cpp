#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

constexpr const char* memory_advice =
    "Ask for more memory (sbatch --mem), or run fewer processes on each node, or a smaller problem.";

std::string memory_limit_fact(const Actor& actor) {
  const auto& limit = actor.process->memory.limit;
  if (limit) return fmt::format("The memory limit on {} is {}.", actor.node->host, model::spoken_bytes(*limit));
  return fmt::format("{} has {} of memory free.", actor.node->host,
                     model::spoken_bytes(actor.node->memory_available.value_or(0)));
}

bool waits_for_a_colleague(const Actor& actor) {
  using enum model::WaitKind;
  return actor.waits_in(condition) || actor.waits_in(mutex) || actor.waits_in(channel) || actor.waits_in(join);
}

}  // namespace

std::optional<Diagnosis> killed_for_memory(const Scene& scene) {
  const auto witness = std::find_if(scene.cast.begin(), scene.cast.end(),
                                    [](const Actor* actor) { return actor->process->memory.kills > 0; });
  if (witness == scene.cast.end()) return std::nullopt;
  const std::string count = model::counted((*witness)->process->memory.kills, "time");
  Diagnosis diagnosis;
  const auto victim = std::find_if(scene.gone.begin(), scene.gone.end(), [&](const GoneRank& rank) {
    return rank.departure->exit.signal == 9 && rank.node == (*witness)->node;
  });
  if (victim != scene.gone.end() && scene.mpi.finding && scene.mpi.finding->cause == model::Cause::rank_exited) {
    const model::Rank rank = victim->departure->identity.rank;
    diagnosis =
        blame({}, model::Cause::memory,
              fmt::format("Rank {} was killed, most likely for lack of memory, and the others wait for it.", rank));
    diagnosis.finding.culprits = {{rank}, {victim->node->host}};
    diagnosis.finding.proven = scene.mpi.finding->proven;
  } else if (!scene.roots.empty() && scene.roots_that(waits_for_a_colleague).size() == scene.roots.size()) {
    const Actors mains = scene.roots_that([](const Actor& actor) { return actor.is_main() && !actor.process->forked; });
    const Actors& waiters = mains.empty() ? scene.roots : mains;
    diagnosis = blame(waiters, model::Cause::memory,
                      fmt::format("A process was killed for lack of memory, and {} {} to be waiting for it.",
                                  who(waiters), verb(waiters, "seems", "seem")));
  } else {
    return std::nullopt;
  }
  diagnosis.finding.facts = {
      fmt::format("The kernel has killed a process for memory {} in this job's control group.", count),
      memory_limit_fact(**witness)};
  diagnosis.finding.advice.emplace_back(memory_advice);
  return diagnosis;
}

std::optional<Diagnosis> thrashing(const Scene& scene) {
  constexpr float many_faults = 50;
  const Actors paging = scene.roots_that([](const Actor& actor) {
    const model::Process& process = *actor.process;
    const bool short_of_memory = (process.memory.limit && process.resident > *process.memory.limit / 4) ||
                                 actor.node->memory_available.value_or(1) < actor.node->memory_total.value_or(0) / 20;
    return process.major_faults >= many_faults && short_of_memory;
  });
  if (paging.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(paging, model::Cause::memory,
                              fmt::format("{}{} {} short of memory, and the time goes on reading pages back from disk.",
                                          subject(paging), on_hosts(scene, paging), verb(paging, "is", "are")));
  diagnosis.finding.facts = {fmt::format("{:.0f} pages a second come from disk.", paging[0]->process->major_faults),
                             memory_limit_fact(*paging[0])};
  diagnosis.finding.advice.emplace_back(memory_advice);
  return diagnosis;
}

}  // namespace hangdog::judge
