#include <fmt/core.h>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

void explain_loop(Diagnosis& diagnosis) {
  const Actor& first = *diagnosis.blamed[0];
  model::Finding& finding = diagnosis.finding;
  if (first.thread->nan_in_registers) {
    finding.facts.emplace_back("It computes with NaN (not a number), which never passes a test for convergence.");
  }
  finding.advice.emplace_back(
      "Look at that loop's test for ending: round-off or NaN can keep it from ever being met. Give it a largest "
      "number of iterations, and try a build without -Ofast or -ffast-math.");
}

}  // namespace

std::optional<Diagnosis> proven_loop(const Scene& scene) {
  const Actors loops = Scene::select(scene.cast, [](const Actor& actor) { return actor.process->loops_for_ever; });
  if (loops.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(loops, model::Cause::endless_loop,
                              fmt::format("{}{} {} in a loop{} that can never end.", subject(loops),
                                          on_hosts(scene, loops), verb(loops, "is", "are"), in_place(*loops[0])));
  diagnosis.finding.proven = true;
  diagnosis.finding.facts.emplace_back(
      "Each pass leaves it in exactly the state of the one before, and nothing from outside enters it.");
  explain_loop(diagnosis);
  return diagnosis;
}

std::optional<Diagnosis> endless_loop(const Scene& scene) {
  const Actors loops = scene.roots_that([](const Actor& actor) {
    return (actor.activity == Activity::spinning && !actor.asks_outside) ||
           (actor.runs() && actor.thread->nan_in_registers && !changes_data(*actor.process));
  });
  if (loops.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(loops, model::Cause::endless_loop,
                              fmt::format("{}{} {}{}, with next to no data changing.", subject(loops),
                                          on_hosts(scene, loops), verb(loops, "spins", "spin"), in_place(*loops[0])));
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
