#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> stopped(const PartView& part) {
  Threads held = part.roots_that([](const ThreadView& thread) {
    return thread.activity == Activity::stopped || thread.activity == Activity::debugged;
  });
  // A rank that has been stopped holds up the others sooner or later, whoever they wait for now.
  if (held.empty() && part.is_world() && part.roots.empty()) {
    held =
        PartView::select(part.threads, [](const ThreadView& thread) { return thread.activity == Activity::stopped; });
  }
  if (held.empty()) return std::nullopt;
  std::stable_partition(held.begin(), held.end(), [](const ThreadView* thread) { return thread->is_main(); });
  const ThreadView& first = *held[0];
  const bool frozen = first.snapshot->state == model::RunState::frozen;
  const bool debugged = first.activity == Activity::debugged;
  Diagnosis diagnosis = blame(held, model::Cause::stopped,
                              fmt::format("{}{} {} {}.", subject(held), on_hosts(part, held), verb(held, "is", "are"),
                                          debugged ? "held by a debugger"
                                          : frozen ? "frozen through a control group"
                                                   : "stopped by a signal"));
  if (debugged) {
    diagnosis.finding.advice.emplace_back("Let it go on in the debugger, or quit the debugger.");
  } else if (frozen) {
    diagnosis.finding.advice.emplace_back(
        "Schedulers and administrators freeze processes. Ask the administrators why this one was.");
  } else {
    diagnosis.finding.advice.push_back(fmt::format(
        "Someone or something sent SIGSTOP, or it tried to use the terminal from the background. While it lives, "
        "`kill -CONT {}` on {} lets it go on.",
        first.process->pid, first.node->host));
  }
  return diagnosis;
}

}  // namespace hangdog::judge
