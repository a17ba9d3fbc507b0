#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/settings.hpp"
#include "model/text.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> starved(const PartView& part) {
  const auto allowed_cpus = [](const ThreadView& thread) {
    const std::string* cpus = model::setting_of(*thread.process, "cpu-affinity");
    return cpus == nullptr ? model::IdSet() : model::IdSet::parse(*cpus).value_or(model::IdSet());
  };
  const auto is_confined = [&](const ThreadView& thread) {
    const size_t cpus = allowed_cpus(thread).size();
    return thread.process->throttled || (cpus > 0 && cpus < static_cast<size_t>(thread.node->cpus));
  };
  const Threads hungry = part.roots_that([&](const ThreadView& thread) {
    if (!thread.runs()) return false;
    // The threads of one process that share its CPUs are not kept from them by anyone else.
    float share = 0;
    for (const model::Thread& sibling : thread.process->threads) share += sibling.cpu;
    // On a crowded node, a loop that changes nothing would be no better off with more CPU.
    const float too_little = is_confined(thread) ? 0.3F : thread.activity == Activity::computing ? 0.12F : 0.03F;
    return share < too_little && (thread.snapshot->kept_waiting > 0.5 || thread.process->throttled);
  });
  if (hungry.empty()) return std::nullopt;
  const ThreadView& first = *hungry[0];
  Diagnosis diagnosis =
      blame(hungry, model::Cause::starved,
            fmt::format("{}{} {} ready to work, but {} only {:.0f}% of a CPU.", subject(hungry), on_hosts(part, hungry),
                        verb(hungry, "is", "are"), verb(hungry, "gets", "get"), first.snapshot->cpu * 100));
  model::Finding& finding = diagnosis.finding;
  if (first.process->throttled) {
    finding.facts.emplace_back("Its control group has a CPU limit, and is being held to it.");
    finding.advice.emplace_back("Ask for more CPUs, or start fewer processes and threads.");
  } else if (is_confined(first)) {
    finding.facts.push_back(fmt::format("It may run only on {} of the node's {}, and has to share.",
                                        allowed_cpus(first).named("CPU"), first.node->cpus));
    finding.advice.emplace_back(
        "Several processes are probably pinned to the same CPUs. Try --cpu-bind=none with srun or --bind-to none with "
        "mpirun, "
        "and check --cpus-per-task.");
  } else {
    finding.facts.push_back(fmt::format("{} threads want the {} of {}.", first.node->runnable.value_or(0),
                                        model::counted(first.node->cpus, "CPU"), first.node->host));
    finding.advice.emplace_back(
        "Start no more ranks times threads than you have CPUs (check OMP_NUM_THREADS), and look for stray processes on "
        "the node.");
  }
  return diagnosis;
}

}  // namespace hangdog::judge
