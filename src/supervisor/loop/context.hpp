// What all attempts of one `hangdog run` share.
#pragma once

#include "scheduler/placement.hpp"
#include "supervisor/command/signals.hpp"
#include "supervisor/loop/event_loop.hpp"
#include "supervisor/reporting/reporter.hpp"

namespace hangdog::supervisor {

struct RunContext {
  const RunOptions& options;
  const scheduler::Allocation& allocation;
  std::string job_id;
  std::string recorder;
  Signals& signals;
  sys::Children& children;
  EventLoop& loop;
  Reporter& reporter;
  scheduler::Placement& placement;
};

}  // namespace hangdog::supervisor
