// A task farm: each task is judged by itself.
#pragma once

#include <map>
#include <string>

#include "judge/judge.hpp"
#include "judge/stage.hpp"

namespace hangdog::judge {

// `stages` has the running tasks, by key. Those that hangdog has already ended come from the evidence.
Judgement judge_farm(const model::Evidence& evidence, const std::map<std::string, Stage>& stages);

}  // namespace hangdog::judge
