// How often agents pulse, and how long they may be silent.
#pragma once

#include "model/evidence.hpp"

namespace hangdog::supervisor {

// At the default patience. It keeps idle watching near a thousandth of a core.
inline constexpr model::Seconds usual_pulse_interval{1.5};

struct AgentTiming {
  model::Seconds silent_after;
  model::Seconds inquiry;  // how long a fresh agent may take to come
};

model::Seconds pulse_interval(const model::Rules& rules, size_t nodes = 1);
AgentTiming agent_timing(const model::Rules& rules, size_t nodes = 1);

// The supervisor wakes at least this often.
model::Seconds tick_of(const model::Rules& rules);
// How much of a gap between two turns of the loop counts. A longer one means that we were suspended, and most likely
// the job with us.
model::Seconds counted_time(model::Seconds passed, model::Seconds tick);

}  // namespace hangdog::supervisor
