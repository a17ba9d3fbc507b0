// What the user has asked of `hangdog run`.
#pragma once

#include <csignal>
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

// The user or the scheduler wants the job over.
inline bool asks_to_end(int signal) {
  return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGQUIT;
}

}  // namespace hangdog::supervisor
