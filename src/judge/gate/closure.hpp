// Whether a job or task is a closed world: every thread waits, and only others that are stuck could end the wait.
#pragma once

#include <optional>
#include <unordered_set>

#include "judge/assessment.hpp"
#include "judge/gate/around.hpp"
#include "judge/gate/exemptions.hpp"

namespace hangdog::judge::gate {

struct Closure {
  std::optional<model::Veto> opening;  // the first way out that was found; if there is one, the rest says nothing
  std::optional<model::Veto> loop;     // the only way out is this background loop
  bool loop_may_be_awaited = false;    // so that what it writes may be the job's progress
  bool proven = false;
  bool broken = false;              // it is closed only because a node, rank, device or message is lost
  model::Seconds still_to_watch{};  // before ranks in MPI count as waiting rather than working
  std::unordered_set<const model::Process*> bystanders;  // launchers and relays, which may wake without harm
  Exemptions exemptions;
};

// `around` is null but for a task.
Closure close(const Assessment& assessment, const Around* around);

}  // namespace hangdog::judge::gate
