// What the gate decides: on which ground a job or task may be ended, or why it may not.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/duration.hpp"
#include "model/observation.hpp"

namespace hangdog::model {

// Pids are used again, so on one node a process is known by this.
struct ProcessRef {
  Pid pid = 0;
  uint64_t started = 0;  // in clock ticks since boot
  auto operator<=>(const ProcessRef&) const = default;
  HANGDOG_FIELDS(pid, started)
};

// A process that a permit names.
struct Target {
  ProcessRef process;
  bool stuck = false;  // the permit rests on its standing still
  HANGDOG_FIELDS(process, stuck)
};

enum class Ground { closed_world, broken_part, users_word };

// What a permit may pass over, although it is in no wait that only the stuck can end. docs/causes.md has the table.
enum class Exemption {
  idle_launcher,
  launchers_tick,
  last_time_out,
  relay_in_view,
  only_launcher_left,
  launcher_of_a_lost_node,
  farm_driver,
  idle_helper_thread,
  idle_fork_server,
  wait_for_the_gil,
  private_semaphore,
  usual_handler,
  handler_beside_a_wait,
  unread_alarm,
  inherited_cpu_limit,
  background_output,
};
inline constexpr int exemption_count = static_cast<int>(Exemption::background_output) + 1;

enum class VetoReason {
  unread,
  out_of_view,
  suspended,
  waits_its_turn,
  unknown_wait,
  working,
  unrecorded,  // it runs inside MPI, in no call that is on record as blocking
  polling,
  woke,
  time_out,
  timer,
  ancestor_timer,
  stopped,
  signal,
  outside,
  gpu_busy,
  too_soon,
  tasks_run,
  callback,
  background_loop,
};

struct Veto {
  VetoReason reason = VetoReason::unread;
  Who who;                        // nobody, for the job as a whole
  Observation what;               // the signal, file, device or other program concerned; of no kind if there is none
  std::optional<Seconds> within;  // by when the time-out, or the time that the gate waits, runs out
  HANGDOG_FIELDS(reason, who, what, within)
};

// As in report.json: "closed-world", "ancestor-timer".
std::string_view name_of(Ground ground);
std::string_view name_of(Exemption exemption);
std::string_view name_of(VetoReason reason);

}  // namespace hangdog::model
