#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

void explain_loop(Diagnosis& diagnosis) {
  const ThreadView& first = *diagnosis.blamed[0];
  model::Finding& finding = diagnosis.finding;
  if (first.snapshot->nan_in_registers) {
    finding.facts.emplace_back("It computes with NaN (not a number), which never passes a test for convergence.");
  }
  finding.advice.emplace_back(
      "Look at that loop's test for ending: round-off or NaN can keep it from ever being met. Give it a largest "
      "number of iterations, and try a build without -Ofast or -ffast-math.");
}

}  // namespace

std::optional<Diagnosis> proven_loop(const PartView& part) {
  const Threads loops =
      PartView::select(part.threads, [](const ThreadView& thread) { return thread.process->loops_for_ever; });
  if (loops.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(loops, model::Cause::endless_loop,
                              fmt::format("{}{} {} in a loop{} that can never end.", subject(loops),
                                          on_hosts(part, loops), verb(loops, "is", "are"), in_place(*loops[0])));
  diagnosis.finding.proven = true;
  diagnosis.finding.facts.emplace_back(
      "Each pass leaves it in exactly the state of the one before, and nothing from outside enters it.");
  explain_loop(diagnosis);
  return diagnosis;
}

std::optional<Diagnosis> endless_loop(const PartView& part) {
  const Threads loops = part.roots_that([](const ThreadView& thread) {
    return (thread.activity == Activity::spinning && !thread.asks_outside) ||
           (thread.runs() && thread.snapshot->nan_in_registers && !changes_data(*thread.process));
  });
  if (loops.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(loops, model::Cause::endless_loop,
                              fmt::format("{}{} {}{}, with next to no data changing.", subject(loops),
                                          on_hosts(part, loops), verb(loops, "spins", "spin"), in_place(*loops[0])));
  if (const auto& motion = loops[0]->process->motion) {
    diagnosis.finding.facts.push_back(
        fmt::format("In {}, {} of {} sampled blocks of its memory changed. That fits an endless loop, but also a long "
                    "calculation on a few numbers.",
                    model::spoken(loops[0]->node->window), motion->changed, model::with_commas(motion->sampled)));
  }
  explain_loop(diagnosis);
  return diagnosis;
}

}  // namespace hangdog::judge
