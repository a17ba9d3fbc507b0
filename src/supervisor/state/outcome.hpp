// What comes of one attempt.
#pragma once

#include "supervisor/state/ending.hpp"

namespace hangdog::supervisor {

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
  model::Seconds longest_silence{};                    // of the job, or of any task
  std::optional<Remains> remains;                      // if we ended what was left of it
  std::optional<std::vector<std::string>> open_files;  // at that moment, if known
};

}  // namespace hangdog::supervisor
