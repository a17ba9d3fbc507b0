// Stands between the job and a pipe that it writes to. What has gone into a pipe cannot be taken back, so a later
// attempt's output is held until it has caught up, and passed on without the repeats. A process of its own does that,
// so the job is unharmed if the supervisor dies.
#pragma once

#include <vector>

#include "recover/repeats/repeats.hpp"
#include "supervisor/loop/context.hpp"
#include "sys/fd.hpp"

namespace hangdog::supervisor {

class PipeFilter {
 public:
  // Takes the place of these descriptors of ours, which all lead to one pipe.
  explicit PipeFilter(std::vector<int> descriptors);

  // Each of these waits until all that the job has written is through, or until we are told to end.
  // False if too much has gone through to compare the next attempt's output with it.
  bool expect_attempt(recover::Start start, Signals& signals);
  // Gives the descriptors back. False if the reader has got some steps twice.
  bool finish(Signals& signals);

  int descriptor() const { return descriptors_[0]; }

 private:
  bool ask(char order, Signals& signals);

  std::vector<int> descriptors_;
  sys::Fd original_;
  sys::Fd orders_;
};

}  // namespace hangdog::supervisor
