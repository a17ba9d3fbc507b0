// `hangdog run`: starts the job, watches it, and acts on the verdicts.
#pragma once

#include <string>
#include <vector>

#include "model/evidence.hpp"

namespace hangdog::supervisor {

enum class OnHang { kill, cancel, report, restart };

struct RunOptions {
  std::vector<std::string> command;
  std::string out;
  model::Rules rules;
  std::string progress;
  OnHang on_hang = OnHang::kill;
  int retries = 3;
  std::string checkpoint;
  std::string resume;
  int spare_nodes = 0;
  bool resubmit = false;
  bool recorder = true;
  bool tasks = false;
  std::string hosts;
  std::string notify;
};

inline constexpr int ended_a_hang = 124;
inline constexpr int own_failure = 125;

// Returns how we must end. It throws only before the job has started.
model::Exit run(const RunOptions& options);

}  // namespace hangdog::supervisor
