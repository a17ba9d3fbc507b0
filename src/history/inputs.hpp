// Tells whether two runs had the same program and input, by the surveys of their files.
#pragma once

#include <vector>

#include "history/record.hpp"
#include "history/survey.hpp"

namespace hangdog::history {

// Sorts what a run found and what it left into its input and its output.
void note_files(Lesson& lesson, const Survey& before, const Survey& after);

// Of these lessons of one job, those from runs that had the files which are there `now`, in `folder`.
std::vector<Lesson> with_the_same_files(const std::vector<Lesson>& lessons, const Survey& now, uint32_t folder);

}  // namespace hangdog::history
