#include "model/verdict.hpp"

#include <array>

namespace hangdog::model {
namespace {

template <typename Enum, size_t N>
std::string_view nth_name(const std::array<const char*, N>& names, Enum value) {
  const auto index = static_cast<size_t>(value);
  return index < N ? names[index] : "unknown";
}

}  // namespace

std::string_view name_of(State state) {
  return nth_name(std::array{"moving", "suspect", "hung", "crashed", "timed-out", "finished"}, state);
}

std::string_view name_of(Cause cause) {
  constexpr std::array names{"collective-mismatch",
                             "deadlock",
                             "rank-exited",
                             "left-behind",
                             "network",
                             "node-lost",
                             "file-system",
                             "lock",
                             "pipe",
                             "stopped",
                             "endless-loop",
                             "slow",
                             "starved",
                             "memory",
                             "gpu",
                             "launch",
                             "outside-wait",
                             "crash",
                             "unknown",
                             "leftover"};
  static_assert(names.size() == static_cast<size_t>(Cause::leftover) + 1);
  return nth_name(names, cause);
}

std::string_view name_of(TaskState state) {
  return nth_name(std::array{"moving", "waiting", "suspect", "hung", "ended", "unfinished", "never-started"}, state);
}

std::string_view name_of(Hindrance hindrance) {
  return nth_name(std::array{"imbalance", "shared-cpus", "file-system", "memory", "slow-node", "gpu"}, hindrance);
}

std::string_view name_of(Ground ground) {
  return nth_name(std::array{"closed-world", "broken-part", "max-silence"}, ground);
}

std::string_view name_of(Exemption exemption) {
  constexpr std::array names{
      "idle-launcher",           "launchers-tick", "last-time-out",         "relay-in-view",    "only-launcher-left",
      "launcher-of-a-lost-node", "farm-driver",    "idle-helper-thread",    "idle-fork-server", "wait-for-the-gil",
      "private-semaphore",       "usual-handler",  "handler-beside-a-wait", "unread-alarm",     "inherited-cpu-limit",
      "background-output"};
  static_assert(names.size() == exemption_count);
  return nth_name(names, exemption);
}

std::string_view name_of(VetoReason reason) {
  constexpr std::array names{"unread",   "out-of-view",    "suspended", "waits-its-turn", "unknown-wait",
                             "working",  "unrecorded",     "polling",   "woke",           "time-out",
                             "timer",    "ancestor-timer", "stopped",   "signal",         "outside",
                             "gpu-busy", "too-soon",       "tasks-run", "callback",       "background-loop"};
  static_assert(names.size() == static_cast<size_t>(VetoReason::background_loop) + 1);
  return nth_name(names, reason);
}

void Verdict::adopt(Finding finding) {
  cause = finding.cause;
  proven = finding.proven;
  observations = std::move(finding.observations);
  summary = std::move(finding.summary);
  facts = std::move(finding.facts);
  advice = std::move(finding.advice);
  culprits = std::move(finding.culprits);
}

}  // namespace hangdog::model
