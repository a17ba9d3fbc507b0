// Turns what the judge has found into sentences. The words themselves are in words/.
#pragma once

#include <string>

#include "model/verdict.hpp"
#include "report/wording.hpp"

namespace hangdog::report {

// Fills in the members that are "in words", from the observations.
void put_into_words(model::Verdict& verdict);
void put_into_words(model::Finding& finding);

// Takes back advice that needs the processes of the job, or of its ended tasks, alive.
void reword_after_an_ending(model::Verdict& verdict);

std::string in_words(const model::Observation& observation);
// "rank 3", "solver (pid 812)", "thread 815 of rank 3". Empty for nobody.
std::string in_words(const model::Who& who);

// With the command of the first.
std::string in_words(const std::vector<model::TaskVerdict>& tasks);

}  // namespace hangdog::report
