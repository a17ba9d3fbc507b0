// Passes signals on to the job, once each. The job shares our process group, so that the terminal and the scheduler
// treat it as if we were not there; a signal to the whole group has reached it already.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <set>

#include "sys/deadline.hpp"
#include "sys/fd.hpp"

namespace hangdog::supervisor {

class Signals {
 public:
  // Make it before any thread.
  Signals();
  Signals(const Signals&) = delete;
  ~Signals();

  // Also readable when a child has ended.
  int fd() const { return arrivals_.get(); }
  void pass_on(pid_t job);
  bool has_seen(int signal) const { return seen_.contains(signal); }
  // The user or the scheduler wants the job over.
  bool told_to_end() const { return has_seen(SIGTERM) || has_seen(SIGINT) || has_seen(SIGHUP) || has_seen(SIGQUIT); }

  // In the job's process, before its exec: puts back what it would have inherited without us.
  void restore() const;

 private:
  void start_witness();
  bool witness_has(int signal) const;

  sigset_t original_mask_{};
  sighandler_t original_on_child_;
  sys::Fd arrivals_;
  // An idle process in our group, with all signals blocked. What is pending there went to more than us.
  pid_t witness_ = 0;
  sys::Fd witness_input_;
  std::set<int> seen_;
  sys::Instant stop_with_the_job_until_;
};

// Has that signal end or stop us, as it has the job, so that our caller sees the same.
void suffer(int number);

}  // namespace hangdog::supervisor
