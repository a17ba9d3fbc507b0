// Why some workers of a moving job are slow.
#pragma once

#include "judge/speed/workers.hpp"

namespace hangdog::judge::speed {

struct Reason {
  model::Hindrance by = model::Hindrance::imbalance;
  Workers culprits;
  Observation observation;
  std::optional<Use> use;  // in which they lose their time, if it is one
};

// For ranks that the others wait for. Nothing if the others only have less to do than most.
std::optional<Reason> why_late(const Workers& laggards, const Workers& all);
// For what slows workers down whether or not others wait for them.
std::optional<Reason> find_burden(const Workers& all);
// A throttled GPU, whose ranks wait no less than the others.
std::optional<Reason> find_throttled_gpu(const Workers& all);

// As a share of the speed of the others' cores; 1 if that is not known.
double speed_of_cores(const Workers& some, const Workers& others);

}  // namespace hangdog::judge::speed
