// For --progress only. Output that goes to a file is read there by the agents; output that goes to a pipe or a terminal
// can only be read on its way. A process of its own copies it, so the job is unharmed if the supervisor dies.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "supervisor/state/events.hpp"
#include "sys/fd.hpp"

namespace hangdog::supervisor {

class Relay {
 public:
  // Does nothing with an empty pattern.
  explicit Relay(const std::string& pattern);

  // In the job's process, before its exec.
  void connect() const;
  // In ours, after that.
  void let_go() { inlets_.clear(); }

  // -1 if nothing is relayed.
  int fd() const { return news_.get(); }
  // Nothing if the pattern has not matched since the last call; else whether it showed a new value.
  std::optional<PatternMatched> take_match();
  // Until what the job has written is through, or for a second.
  void drain();

 private:
  std::vector<std::pair<int, sys::Fd>> inlets_;
  sys::Fd news_;
};

}  // namespace hangdog::supervisor
