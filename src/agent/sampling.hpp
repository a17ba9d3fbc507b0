// Samples the main threads of some processes at random moments: their states often, and their stacks as far as a small
// share of a CPU allows. It works on threads of its own, which a dead mount may hold.
#pragma once

#include <map>
#include <memory>

#include "model/profile.hpp"
#include "probe/recorder.hpp"
#include "probe/stacks.hpp"

namespace hangdog::agent {

class Sampling {
 public:
  explicit Sampling(std::shared_ptr<probe::StackReader> stacks);
  Sampling(const Sampling&) = delete;
  ~Sampling();

  // Again, for one that has got its recorder since.
  void add(model::Pid pid, std::shared_ptr<probe::Recorder> recorder);
  void remove(model::Pid pid);
  // Ends the sampling. The kernel's accounts in these are left to the caller.
  std::map<model::Pid, model::Profile> finish();

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace hangdog::agent
