#include "supervisor/state/timing.hpp"

#include <algorithm>

namespace hangdog::supervisor {

using model::Seconds;

Seconds pulse_interval(const model::Rules& rules, size_t nodes) {
  // Shorter pauses of a job cannot be told from those of a busy machine.
  constexpr Seconds shortest{0.05};
  constexpr double most_pulses_a_second = 600;
  return std::max(std::clamp(rules.shortest_limit() / 8, shortest, usual_pulse_interval),
                  Seconds(nodes / most_pulses_a_second));
}

AgentTiming agent_timing(const model::Rules& rules, size_t nodes) {
  // What a loaded node may add to three missed pulses.
  constexpr Seconds slack{1.5};
  // Time for a launcher to reach a busy node, and for Slurm to give up on a dead one.
  constexpr Seconds shortest_inquiry{4};
  constexpr Seconds longest_inquiry{60};
  return {pulse_interval(rules, nodes) * 3 + slack, std::clamp(rules.patience / 2, shortest_inquiry, longest_inquiry)};
}

Seconds tick_of(const model::Rules& rules) {
  // Nobody notices a report that is this much later.
  constexpr Seconds longest{0.5};
  return std::min(pulse_interval(rules), longest);
}

Seconds counted_time(Seconds passed, Seconds tick) {
  // By which a loaded machine may wake us late.
  constexpr Seconds lateness{0.25};
  return std::min(passed, tick + lateness);
}

}  // namespace hangdog::supervisor
