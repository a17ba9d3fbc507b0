// From what is seen to a state: the rules for moving, suspect and hung.
#pragma once

#include <optional>
#include <vector>

#include "judge/causes.hpp"

namespace hangdog::judge {

// Of a task, or of the job apart from its tasks.
struct Assessment {
  std::vector<Scene> scenes;
  const Scene* scene = nullptr;  // the one that the diagnosis is about; null if nothing is seen
  Diagnosis diagnosis;
  model::State state = model::State::moving;
  model::Seconds silence{};
  bool waits_for_a_sibling = false;  // a task that may only be waiting its turn
};

std::vector<Scene> set_scenes(const model::Evidence& evidence, const Stage& stage, bool hopeful);
Assessment assess(const model::Evidence& evidence, const Stage& stage);

}  // namespace hangdog::judge
