#include "judge/causes.hpp"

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
  const model::Field named{"who", who_and_where(part, held)};
  if (first.activity == Activity::debugged) return blame(held, model::Cause::stopped, {"held-by-debugger", {named}});
  if (first.snapshot->state == model::RunState::frozen) return blame(held, model::Cause::stopped, {"frozen", {named}});
  const model::Field pid{"pid", first.process->pid};
  const model::Field host{"host", first.node->host};
  Diagnosis diagnosis = blame(held, model::Cause::stopped, {"stopped-by-signal", {named, pid, host}});
  diagnosis.add({"can-be-continued", {pid, host}});
  return diagnosis;
}

}  // namespace hangdog::judge
