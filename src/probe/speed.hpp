// A short trial of this node's processor and memory.
#pragma once

#include "model/health.hpp"

namespace hangdog::probe {

// Keeps one CPU busy for about half a second. The memory trial, which takes 64 MB, is left out unless `try_memory`.
model::Speed measure_speed(bool try_memory);
// Its `steps` alone, by a trial of that length.
double measure_arithmetic(model::Seconds length);

}  // namespace hangdog::probe
