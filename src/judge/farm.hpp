// A task farm: each task is judged by itself.
#pragma once

#include <map>
#include <string>

#include "judge/judge.hpp"
#include "judge/wait_graph.hpp"

namespace hangdog::judge {

// `graphs` has the running tasks, by key. Those that hangdog has already ended come from the evidence.
Judgement judge_farm(const model::Evidence& evidence, const std::map<std::string, WaitGraph>& graphs);

}  // namespace hangdog::judge
