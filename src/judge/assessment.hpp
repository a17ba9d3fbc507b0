// From what is seen to findings: the cause, and whether it is worth suspicion. What is hung is for the gate to say.
#pragma once

#include <optional>
#include <vector>

#include "judge/causes.hpp"

namespace hangdog::judge {

// Of a task, or of the job apart from its tasks.
struct Assessment {
  std::vector<PartView> parts;
  const PartView* part = nullptr;  // the one that the diagnosis is about; null if nothing is seen
  Diagnosis diagnosis;
  model::State state = model::State::moving;
  model::Seconds silence{};
  bool suspended = false;            // all of it is stopped
  bool waits_for_a_sibling = false;  // a task that may only be waiting its turn
};

// For a report. What is hung may have had monitors writing beside it.
inline model::Seconds silence_of(const Assessment& assessment, bool hung) {
  const model::Pace& pace = assessment.part->pace;
  return hung ? std::max(pace.silence, pace.standstill()) : assessment.silence;
}

std::vector<PartView> view_parts(const model::Evidence& evidence, const WaitGraph& graph, bool hopeful);
Assessment assess(const model::Evidence& evidence, const WaitGraph& graph);

}  // namespace hangdog::judge
