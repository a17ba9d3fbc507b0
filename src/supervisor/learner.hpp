// --max-silence auto: what earlier runs of the same job teach, and what this one teaches later ones.
#pragma once

#include "history/inputs.hpp"
#include "history/record.hpp"
#include "scheduler/scheduler.hpp"
#include "supervisor/state/options.hpp"
#include "supervisor/state/outcome.hpp"

namespace hangdog::supervisor {

class Learner {
 public:
  // Before the job starts, since that changes its files.
  Learner(const RunOptions& options, const scheduler::Allocation& allocation);

  // Sets the limit if there is one, and says where it comes from.
  void set_limit(model::Rules& rules) const;
  // Of a first attempt that has finished.
  std::optional<history::Lesson> lesson_of(const Outcome& outcome) const;

 private:
  // Nothing if that takes too long, or cannot be done.
  std::optional<history::Inputs> survey() const;

  const RunOptions& options_;
  std::string standard_input_;
  uint32_t job_;
  uint32_t folder_;
  std::optional<history::Inputs> at_the_start_;
};

}  // namespace hangdog::supervisor
