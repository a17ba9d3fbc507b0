// Whether a job or task is a closed world: every thread waits, and only others that are stuck could end the wait.
#pragma once

#include <optional>
#include <unordered_set>

#include "judge/assessment.hpp"

namespace hangdog::judge::gate {

struct Closure {
  std::optional<model::Veto> opening;  // the first way out that was found; if there is one, the rest says nothing
  bool proven = false;                 // and no monitor is left beside the proof
  bool broken = false;                 // it is closed only because a node, rank, device or message is lost
  model::Seconds still_to_watch{};     // before ranks in MPI count as waiting rather than working
  std::unordered_set<const model::Process*> bystanders;  // launchers, monitors, and those that monitors keep awake
};

// `around` is the rest of the job, for a task.
Closure close(const Assessment& assessment, const WaitGraph* around);

}  // namespace hangdog::judge::gate
