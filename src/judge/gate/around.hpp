// A task may be closed by itself, and yet the rest of the job may have a use or a plan for it.
#pragma once

#include <optional>

#include "judge/gate/exemptions.hpp"
#include "judge/part_view.hpp"

namespace hangdog::judge::gate {

// For so long after one task has begun or ended, the next may be about to start.
inline constexpr model::Seconds between_tasks{5};

struct Around {
  const WaitGraph& script;  // all that is in no task
  // If each task is a closed world by itself, or only waits for another: until that has been so for long enough.
  std::optional<model::Seconds> all_count_as_stuck_in;
};

// Anything in the script around the farm that may wake, and kill this task to try again.
std::optional<model::Veto> plan_around(const PartView& task, const WaitGraph& around, Exemptions& used);
// Of a task that waits its turn: it has no time-out, and waits for nothing outside the job.
bool only_its_siblings_can_release(const WaitGraph& task);
// While a sibling or the script goes on, it may yet signal this task: as a helper that it is done with, as the loser of
// a race, or to try something else.
std::optional<model::Veto> may_be_left_to_others(const PartView& task, const Around& around);

}  // namespace hangdog::judge::gate
