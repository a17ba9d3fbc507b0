#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

bool output_says(const PartView& part, std::string_view words) {
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Output& output : node.outputs) {
      if (!output.last_error.empty() && model::contains(output.last_error.back(), words)) return true;
    }
  }
  return false;
}

Diagnosis never_started(const PartView& part, const Threads& launchers) {
  const bool ran_before = std::any_of(part.evidence.nodes.begin(), part.evidence.nodes.end(),
                                      [](const auto& node) { return !node.departed.empty(); });
  Diagnosis diagnosis = blame(launchers, model::Cause::launch,
                              fmt::format("{} {} running, but no program that it starts is{}.", subject(launchers),
                                          verb(launchers, "is", "are"), ran_before ? " (any more)" : ""));
  model::Finding& finding = diagnosis.finding;
  const bool srun = std::any_of(launchers.begin(), launchers.end(),
                                [](const ThreadView* thread) { return thread->process->program == "srun"; });
  if (srun || output_says(part, "step creation")) {
    finding.facts.emplace_back(
        "Slurm starts a step only when the job's other steps leave it the CPUs, memory and GPUs that it asks for.");
    finding.advice.push_back(
        fmt::format("`squeue -s -j {}` lists the steps that hold them. Let the steps share (srun --overlap), or give "
                    "each its own part (srun --exact, with --mem).",
                    part.evidence.job.scheduler == "Slurm" ? part.evidence.job.raw_id : "JOBID"));
  } else {
    finding.advice.emplace_back(
        "Try the same launch line with `hostname` as the program. If that hangs too, the launcher cannot reach a node: "
        "tell the administrators.");
  }
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> launch(const PartView& part) {
  const Threads in_init =
      PartView::select(part.threads, [](const ThreadView& thread) { return thread.activity == Activity::starting; });
  if (in_init.empty()) {
    const Threads launchers =
        part.roots_that([](const ThreadView& thread) { return thread.activity == Activity::launching; });
    if (launchers.empty() || launchers.size() < part.roots.size()) return std::nullopt;
    return never_started(part, launchers);
  }
  const model::RankSet waiting = culprits_of(in_init).ranks;
  model::RankSet late;
  if (!part.leads.empty()) late.add(0, static_cast<int32_t>(part.leads.size()) - 1);
  late = late.without(waiting);
  Threads blamed =
      late.empty() ? in_init : part.roots_that([&](const ThreadView& thread) { return late.contains(thread.rank()); });
  Diagnosis diagnosis = blame(blamed, model::Cause::launch,
                              fmt::format("{} {} not left MPI_Init{}.", subject(in_init), verb(in_init, "has", "have"),
                                          late.empty() ? "" : fmt::format(", which waits for {}", late.named())));
  model::Finding& finding = diagnosis.finding;
  if (!late.empty()) finding.culprits.ranks = late;
  if (!late.empty() && !blamed.empty()) {
    finding.facts.push_back(fmt::format("{} {} {}{}.", subject(blamed), verb(blamed, "is", "are"), doing(*blamed[0]),
                                        in_place(*blamed[0])));
  }
  for (const GoneRank& rank : std::span(part.gone).first(std::min<size_t>(part.gone.size(), 2))) {
    finding.facts.push_back(
        fmt::format("Rank {} on {} has already ended.", rank.departure->identity.rank, rank.node->host));
  }
  finding.advice.emplace_back(
      "Start-up can take comparison on many nodes. If it never ends, check that every rank runs an MPI program, and "
      "that "
      "the launcher "
      "fits the MPI that it was built with (`srun --mpi=list`).");
  return diagnosis;
}

}  // namespace hangdog::judge
