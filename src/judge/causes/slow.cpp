#include "judge/causes.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> slow(const PartView& part) {
  const Threads busy = part.roots_that([](const ThreadView& thread) { return thread.activity == Activity::computing; });
  if (busy.empty()) return std::nullopt;
  Diagnosis diagnosis =
      blame(busy, model::Cause::slow,
            {"computes-without-progress",
             {{"who", who_and_where(part, busy)}, {"where", place_of(*busy[0])}, {"silence", part.pace.silence}}});
  if (const auto& motion = busy[0]->process->motion; changes_data(*busy[0]->process))
    diagnosis.add({"data-changes", {{"changed", motion->changed}, {"sampled", motion->sampled}}});
  if (busy[0]->snapshot->nan_in_registers) diagnosis.add({"nan-in-results"});
  return diagnosis;
}

}  // namespace hangdog::judge
