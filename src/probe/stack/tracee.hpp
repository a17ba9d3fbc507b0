// A thread of another process, stopped with ptrace for as long as the object lives.
#pragma once

#include <cstddef>
#include <span>

#include "model/stack.hpp"

namespace hangdog::probe::stack {

// It waits for the stop without a deadline, because a thread cannot be let go before it has stopped, and must be
// mended when it does. So use it on a thread or process of its own, which can be left behind and which then ends:
// that hands a tracee that died back to its parent.
class Tracee {
 public:
  explicit Tracee(model::Pid tid);
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  ~Tracee();

  bool stopped() const { return stopped_; }
  bool refused() const { return refused_; }
  // Stopped by us alone: no signal is on its way to it.
  bool undisturbed() const { return stopped_ && signal_ == 0 && !job_control_; }

  // Returns the part of `into` that the register set fills.
  std::span<std::byte> read_set(int set, std::span<std::byte> into) const;
  // Runs one instruction. False if anything else happened.
  bool step();

 private:
  void await_stop();
  bool has_trap_queued() const;

  model::Pid tid_;
  bool stopped_ = false;
  bool refused_ = false;
  bool job_control_ = false;
  int signal_ = 0;  // taken on its way to the thread, and owed to it
};

}  // namespace hangdog::probe::stack
