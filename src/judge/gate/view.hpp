// Whether all of a job or task is in view. To have seen nothing is not to have seen silence.
#pragma once

#include <optional>

#include "judge/assessment.hpp"
#include "judge/gate/exemptions.hpp"

namespace hangdog::judge::gate {

// A node, rank or launcher's programs that cannot be seen. A node that is known to be lost is no gap.
std::optional<model::Veto> gap_in_view(const model::Evidence& evidence, const Assessment& assessment, Exemptions& used);

// For a launcher around a farm, whose children may be in any task: whether a child or its step is in view.
bool has_started_anything(const ThreadView& launcher, const model::Evidence& evidence);

// What each launcher or relay has started.
class Launched {
 public:
  explicit Launched(const Assessment& assessment) : assessment_(assessment) {}

  // Whether it has started something that still lives, and is seen to be its own.
  bool is_in_view(const ThreadView& launcher, Exemptions& used) const;

 private:
  struct Ties {
    std::set<std::string_view> callers;  // that the processes in view were started for
    int untraced_launchers = 0;
    // The age of a rank, or of its daemon, that no srun or ssh of the job has started.
    model::Seconds youngest_unclaimed = model::Seconds::max();
  };
  const Ties& ties() const;

  const Assessment& assessment_;
  mutable std::optional<Ties> ties_;
};

}  // namespace hangdog::judge::gate
