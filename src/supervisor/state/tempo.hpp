// Follows a job's rate of progress, and notices when it has fallen far below its own earlier rate.
#pragma once

#include <deque>
#include <optional>

#include "model/evidence.hpp"

namespace hangdog::supervisor {

class Tempo {
 public:
  explicit Tempo(const model::Rules& rules);

  void hear(const std::vector<model::PartPulse>& parts);
  void advance(model::Seconds elapsed);
  // As a share of the earlier rate, if it has been under a third of that for the patience, and the job still moves.
  std::optional<double> fell_to() const;

 private:
  struct Stretch {
    double operations = 0;
    double written = 0;
  };
  std::optional<double> fall_of(double Stretch::*measure) const;

  model::Seconds stretch_length_;
  model::Seconds into_stretch_{};
  Stretch present_;
  std::deque<Stretch> past_;  // from its first progress on
};

}  // namespace hangdog::supervisor
