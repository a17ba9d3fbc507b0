// What an attempt is given, and what comes of it.
#pragma once

#include "scheduler/placement.hpp"
#include "supervisor/ending.hpp"
#include "supervisor/reporter.hpp"
#include "supervisor/signals.hpp"

namespace hangdog::supervisor {

// What all attempts share.
struct Setting {
  const RunOptions& options;
  const scheduler::Allocation& allocation;
  std::string job_id;
  std::string recorder;
  Signals& signals;
  sys::Children& children;
  Fleet& fleet;
  Reporter& reporter;
  scheduler::Placement& placement;
};

struct Outcome {
  int status = 0;
  std::optional<int> signal;  // that the command died of, by no act of ours
  bool was_ended = false;     // it, or a task of it, as hung
  double began = 0;           // in seconds since 1970
  Traces traces;
  model::Job job;
  std::optional<model::Verdict> verdict;  // if it hung, crashed or was cut off
  std::string program;                    // its ranks', if a snapshot showed it
  bool reached_its_limit = false;
  std::optional<Remains> remains;                      // if we ended what was left of it
  std::optional<std::vector<std::string>> open_files;  // at that moment, if known
};

}  // namespace hangdog::supervisor
