// Takes a running thread's registers and stack through perf_event_open. The kernel copies them in a timer interrupt, so
// the thread is never stopped, and only while it runs outside the kernel.
#pragma once

#include <optional>

#include "probe/stack/memory.hpp"
#include "probe/stack/processor.hpp"
#include "sys/deadline.hpp"
#include "sys/fd.hpp"

namespace hangdog::probe::stack {

class Sampler {
 public:
  struct Sample {
    Registers registers;
    bool unordered = false;  // its flags are as a comparison with NaN leaves them
    StackCopy stack;
  };

  // Asks for the first sample, after sleeping for `pause`. False if the system does not allow that.
  Sampler(model::Pid tid, bool with_stack, sys::Seconds pause = {});
  Sampler(const Sampler&) = delete;
  ~Sampler();
  explicit operator bool() const { return ring_ != nullptr; }

  // The sample that was asked for, if it comes by the deadline. It then asks for the next.
  std::optional<Sample> take(sys::Instant deadline);

 private:
  bool with_stack_;
  sys::Fd event_;
  std::byte* ring_ = nullptr;  // a page of the kernel's own, and then the samples
  size_t ring_bytes_;
};

// Whether the thread runs the instruction at `address` by the deadline. It takes one of the processor's breakpoints,
// which fires at most once. False where that is not allowed.
bool passes(model::Pid tid, uint64_t address, sys::Instant deadline);

}  // namespace hangdog::probe::stack
