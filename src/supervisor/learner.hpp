// --max-silence auto: what earlier runs of the same job teach, and what this one teaches later ones.
#pragma once

#include "history/record.hpp"
#include "history/survey.hpp"
#include "scheduler/scheduler.hpp"
#include "supervisor/state/options.hpp"
#include "supervisor/state/outcome.hpp"

namespace hangdog::supervisor {

class Learner {
 public:
  // Before the job starts, since that changes its files. Without the option it looks at none, and the run teaches
  // nothing.
  Learner(const RunOptions& options, const scheduler::Allocation& allocation);

  // Sets the limit if there is one, and says where it comes from.
  void set_limit(model::Rules& rules) const;
  // Of a first attempt that has finished.
  std::optional<history::Lesson> lesson_of(const Outcome& outcome) const;

 private:
  // Nothing if that takes too long, or cannot be done. `problem` then says which.
  std::optional<history::Survey> survey(std::string& problem) const;

  const RunOptions& options_;
  std::string standard_input_;
  uint32_t job_;
  uint32_t folder_;
  std::optional<history::Survey> at_the_start_;
  std::string problem_;
};

}  // namespace hangdog::supervisor
