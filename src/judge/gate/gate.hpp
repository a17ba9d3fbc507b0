// Whether a job, or one task of it, may be ended. Nothing else decides that, and nothing else calls anything hung.
// docs/causes.md has the rule in words.
#pragma once

#include "judge/assessment.hpp"
#include "judge/gate/around.hpp"
#include "judge/gate/permit.hpp"

namespace hangdog::judge::gate {

// `task` is "" for a job without tasks. `around` is the rest of the job, for a task.
Ruling rule(const model::Evidence& evidence, const std::string& task, const Assessment& assessment,
            const Around* around);

// If nothing in the task itself could set it going: until that has been so for long enough.
std::optional<model::Seconds> counts_as_stuck_in(const Assessment& task);

// For the patience, all else has been a closed world. That is worth a notice, however much the loop writes.
bool only_a_loop_goes_on(const Ruling& ruling, const Assessment& assessment);

// Writes the ruling into a verdict, or into that on one task.
void record(const Ruling& ruling, model::Verdict& verdict);
void record(const Ruling& ruling, model::TaskVerdict& verdict);
// Of a task that has a finding.
model::State state_of(const model::TaskVerdict& task);

}  // namespace hangdog::judge::gate
