#include "judge/causes.hpp"

#include "judge/chatter.hpp"

namespace hangdog::judge {

std::optional<Diagnosis> slow(const PartView& part) {
  const Threads busy = part.roots_that([](const ThreadView& thread) {
    return thread.activity == Activity::computing ||
           (thread.runs() && thread.traits != nullptr && thread.traits->compiles);
  });
  if (busy.empty()) return std::nullopt;
  // A library's threads may do the work for a line of the main thread's.
  const ThreadView& first = *busy[0];
  const ThreadView& main = part.graph.threads_of(*first.node, first.process->pid)[0];
  const bool for_main = first.traits != nullptr && !first.traits->of_the_user && main.traits != nullptr &&
                        main.traits->of_the_user && main.waits_in(model::WaitKind::condition);
  const ThreadView& shown = for_main ? main : first;
  Diagnosis diagnosis = blame(busy, model::Cause::slow,
                              {"computes-without-progress",
                               {{"who", who_and_where(part, busy)},
                                {"where", place_of(shown)},
                                {"silence", silence_of_work(part)},
                                {"compiles", shown.traits != nullptr && shown.traits->compiles}}});
  if (for_main) diagnosis.blamed.insert(diagnosis.blamed.begin(), &main);
  if (const auto& motion = busy[0]->process->motion; changes_data(*busy[0]->process))
    diagnosis.add({"data-changes", {{"changed", motion->changed}, {"sampled", motion->sampled}}});
  if (busy[0]->snapshot->nan_in_registers) diagnosis.add({"nan-in-results"});
  return diagnosis;
}

}  // namespace hangdog::judge
