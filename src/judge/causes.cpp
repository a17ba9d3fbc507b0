#include "judge/causes.hpp"

#include <fmt/core.h>

#include "judge/naming.hpp"

namespace hangdog::judge {
namespace {

// A lost node, device or mount comes before what a process does, and that before the MPI calls that wait for it.
// A proof needs no deeper cause.
constexpr Cause* causes[] = {
    lost_node,   killed_for_memory, proven_in_mpi, mutex_cycle,  proven_loop,       failed_gpu,
    file_system, thrashing,         stopped,       link_down,    stuck_connections, unproven_in_mpi,
    file_lock,   unserved_pipe,     lock_file,     thread_lock,  starved,           endless_loop,
    slow,        waiting_for_gpu,   launch,        outside_wait,
};

Diagnosis unknown_cause(const PartView& part) {
  Diagnosis diagnosis = blame(part.roots, model::Cause::unknown, "Nothing moves, and hangdog cannot tell why.");
  model::Finding& finding = diagnosis.finding;
  if (!part.roots.empty()) {
    finding.facts.push_back(fmt::format("The chain of waiting ends at {}: {}{}.", who(part.roots),
                                        doing(*part.roots[0]), in_place(*part.roots[0])));
  } else if (!part.unseen.empty()) {
    finding.summary = fmt::format("The ranks in view wait, and hangdog cannot see {}.", part.unseen.named());
  }
  finding.advice.emplace_back(
      "Send report.html to your help desk or to the program's developers. It shows where every process stands.");
  return diagnosis;
}

}  // namespace

Diagnosis blame(const Threads& threads, model::Cause cause, std::string summary) {
  return {{.cause = cause, .summary = std::move(summary), .culprits = culprits_of(threads)}, threads};
}

Diagnosis diagnose(const PartView& part) {
  for (Cause* cause : causes) {
    auto diagnosis = cause(part);
    if (!diagnosis) continue;
    if (diagnosis->finding.cause == model::Cause::network) add_fabric(part, *diagnosis);
    return std::move(*diagnosis);
  }
  return unknown_cause(part);
}

}  // namespace hangdog::judge
