// A short trial of this node's processor and memory.
#pragma once

#include "model/health.hpp"

namespace hangdog::probe {

// Keeps one CPU busy for about half a second. The memory trial, which takes 64 MB, is left out unless `try_memory`.
model::Speed measure_speed(bool try_memory);

}  // namespace hangdog::probe
