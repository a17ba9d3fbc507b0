#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

constexpr const char* memory_advice =
    "Ask for more memory (sbatch --mem), or run fewer processes on each node, or a smaller problem.";

std::string memory_limit_fact(const ThreadView& thread) {
  const auto& limit = thread.process->memory.limit;
  if (limit) return fmt::format("The memory limit on {} is {}.", thread.node->host, model::spoken_bytes(*limit));
  return fmt::format("{} has {} of memory free.", thread.node->host,
                     model::spoken_bytes(thread.node->memory_available.value_or(0)));
}

bool waits_for_a_colleague(const ThreadView& thread) {
  using enum model::WaitKind;
  return thread.waits_in(condition) || thread.waits_in(mutex) || thread.waits_in(channel) || thread.waits_in(join);
}

}  // namespace

std::optional<Diagnosis> killed_for_memory(const PartView& part) {
  const auto witness = std::find_if(part.threads.begin(), part.threads.end(),
                                    [](const ThreadView* thread) { return thread->process->memory.kills > 0; });
  if (witness == part.threads.end()) return std::nullopt;
  const std::string count = model::counted((*witness)->process->memory.kills, "time");
  Diagnosis diagnosis;
  const auto victim = std::find_if(part.gone.begin(), part.gone.end(), [&](const GoneRank& rank) {
    return rank.departure->exit.signal == 9 && rank.node == (*witness)->node;
  });
  if (victim != part.gone.end() && part.mpi.finding && part.mpi.finding->cause == model::Cause::rank_exited) {
    const model::Rank rank = victim->departure->identity.rank;
    diagnosis =
        blame({}, model::Cause::memory,
              fmt::format("Rank {} was killed, most likely for lack of memory, and the others wait for it.", rank));
    diagnosis.finding.culprits = {{rank}, {victim->node->host}};
    diagnosis.finding.proven = part.mpi.finding->proven;
  } else if (!part.roots.empty() && part.roots_that(waits_for_a_colleague).size() == part.roots.size()) {
    const Threads mains =
        part.roots_that([](const ThreadView& thread) { return thread.is_main() && !thread.process->forked; });
    const Threads& waiters = mains.empty() ? part.roots : mains;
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

std::optional<Diagnosis> thrashing(const PartView& part) {
  constexpr float many_faults = 50;
  const Threads paging = part.roots_that([](const ThreadView& thread) {
    const model::Process& process = *thread.process;
    const bool short_of_memory = (process.memory.limit && process.resident > *process.memory.limit / 4) ||
                                 thread.node->memory_available.value_or(1) < thread.node->memory_total.value_or(0) / 20;
    return process.major_faults >= many_faults && short_of_memory;
  });
  if (paging.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(paging, model::Cause::memory,
                              fmt::format("{}{} {} short of memory, and the time goes on reading pages back from disk.",
                                          subject(paging), on_hosts(part, paging), verb(paging, "is", "are")));
  diagnosis.finding.facts = {fmt::format("{:.0f} pages a second come from disk.", paging[0]->process->major_faults),
                             memory_limit_fact(*paging[0])};
  diagnosis.finding.advice.emplace_back(memory_advice);
  return diagnosis;
}

}  // namespace hangdog::judge
