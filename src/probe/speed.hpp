// A short trial of this node's processor and memory.
#pragma once

#include "model/health.hpp"

namespace hangdog::probe {

// Keeps one CPU busy for about half a second. The memory trial, which takes 64 MB, is left out unless `try_memory`.
model::Speed measure_speed(bool try_memory);
// Its `steps` alone, by a trial of that length.
double measure_arithmetic(model::Seconds length);

// Of work that keeps all of a core's units busy, and so slows down where another hardware thread shares them. It takes
// that CPU for a fraction of a millisecond. Nothing if we may not run there.
std::optional<double> measure_core(int32_t cpu);

}  // namespace hangdog::probe
