#include "judge/causes.hpp"

#include "judge/chatter.hpp"

namespace hangdog::judge {
namespace {

bool is_compiled(const ThreadView& thread) { return thread.own == nullptr || !thread.own->python; }

void note_nan(Diagnosis& diagnosis) {
  if (diagnosis.blamed[0]->snapshot->nan_in_registers) diagnosis.add({"nan-in-loop"});
}

}  // namespace

std::optional<Diagnosis> proven_loop(const PartView& part) {
  const Threads loops =
      PartView::select(part.threads, [](const ThreadView& thread) { return thread.process->loops_for_ever; });
  if (loops.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(
      loops, model::Cause::endless_loop,
      {"proven-loop",
       {{"who", who_and_where(part, loops)}, {"where", place_of(*loops[0])}, {"compiled", is_compiled(*loops[0])}}});
  diagnosis.finding.proven = true;
  diagnosis.add({"loop-repeats-exactly"});
  note_nan(diagnosis);
  return diagnosis;
}

std::optional<Diagnosis> repeating_output(const PartView& part) {
  if (repeats_itself(part) == nullptr) return std::nullopt;
  const Threads writers = PartView::select(
      part.threads, [](const ThreadView& thread) { return thread.snapshot->chatters && thread.is_main(); });
  // One that waits for other ranks may say so again and again, and is not the culprit.
  if (std::ranges::any_of(writers, [](const ThreadView* thread) { return !thread->call.empty(); })) return std::nullopt;
  return blame(writers, model::Cause::endless_loop,
               {"only-repeats-itself", {{"who", who_and_where(part, writers)}, {"where", place_of(*writers[0])}}});
}

std::optional<Diagnosis> endless_loop(const PartView& part) {
  const Threads loops = part.roots_that([](const ThreadView& thread) {
    if (thread.traits != nullptr && thread.traits->compiles) return false;
    return (thread.activity == Activity::spinning && !thread.asks_outside) ||
           (thread.runs() && thread.snapshot->nan_in_registers && !changes_data(*thread.process));
  });
  if (loops.empty()) return std::nullopt;
  Diagnosis diagnosis = blame(
      loops, model::Cause::endless_loop,
      {"spinning",
       {{"who", who_and_where(part, loops)}, {"where", place_of(*loops[0])}, {"compiled", is_compiled(*loops[0])}}});
  if (const auto& motion = loops[0]->process->motion) {
    diagnosis.add({"memory-stands-still",
                   {{"window", loops[0]->node->window}, {"changed", motion->changed}, {"sampled", motion->sampled}}});
  }
  note_nan(diagnosis);
  return diagnosis;
}

}  // namespace hangdog::judge
