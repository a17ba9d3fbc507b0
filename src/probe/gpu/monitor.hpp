// Keeps NVIDIA's driver at arm's length, in a child process that may hang or crash at no cost but its evidence.
#pragma once

#include <sys/types.h>

#include "model/hardware.hpp"
#include "sys/fd.hpp"

namespace hangdog::probe {

class GpuMonitor {
 public:
  // Does not wait for the driver. Where there is none, the child ends at once.
  GpuMonitor();
  GpuMonitor(const GpuMonitor&) = delete;
  ~GpuMonitor();

  // Empty where there is no driver. While an earlier question is unanswered, it does not wait again.
  model::Hardware read(model::Seconds limit);
  // Collects the child if it has ended.
  void reap();

 private:
  enum class Status { answered, late, ended };
  Status await_answer(model::Seconds limit);

  pid_t child_ = 0;
  sys::Fd line_;
  bool owes_an_answer_ = false;
  bool no_driver_ = false;
  model::Hardware latest_;
};

}  // namespace hangdog::probe
