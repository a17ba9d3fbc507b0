// Whether to try again. Pure.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/verdict.hpp"

namespace hangdog::recover {

enum class Ending {
  exited,       // by itself, with or without an error
  interrupted,  // by scancel, Ctrl-C or the time limit
  hung,
  crashed,
};

struct Attempt {
  Ending ending = Ending::exited;
  std::optional<model::Cause> cause;
  bool proven = false;
  std::optional<model::Place> where;
  bool new_checkpoint = false;
  std::vector<std::string> hosts_with_survivors;  // where a process outlived the kill, or that could not be confirmed
  std::vector<std::string> lost_hosts;
};

struct Decision {
  bool retry = false;
  std::string reason;  // whole sentences; empty where there is nothing to say
};

// `attempts` are all so far, the latest last. `retries` bounds the restarts in a row that bring no newer checkpoint.
Decision decide(const std::vector<Attempt>& attempts, int retries);

}  // namespace hangdog::recover
