// Passes signals on to the job, once each. The job shares our process group, so that the terminal and the scheduler
// treat it as if we were not there; a signal to the whole group has reached it already.
#pragma once

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <utility>
#include <vector>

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
  // Returns those that have come since the last call.
  std::vector<int> pass_on(pid_t job);
  bool told_to_end() const { return told_to_end_; }

  // In the job's process, before its exec: puts back what it would have inherited without us.
  void restore() const;

 private:
  void start_witness();
  // Our caller takes our pid for the job's. If the job makes a group of its own, as `timeout` does, we make one too,
  // so that `kill -- -$!` has a group to go to.
  void follow_into_a_group(pid_t job);
  bool witness_has(int signal) const;
  void send_to_the_parent(const signalfd_siginfo& arrival) const;

  sigset_t original_mask_{};
  sighandler_t original_on_child_;
  sys::Fd arrivals_;
  pid_t parent_ = getppid();  // at our start; 0 if that is outside our container
  // An idle process in our group, with all signals blocked. What is pending there went to more than us.
  pid_t witness_ = 0;
  sys::Fd witness_input_;
  // One from the job that goes to our parent at that time, or at our end, unless the witness gets it too.
  std::optional<std::pair<signalfd_siginfo, sys::Instant>> held_;
  bool told_to_end_ = false;
  sys::Instant stop_with_the_job_until_;
};

// The witness is this program under a name that is neither ours nor a common tool's. So `pkill hangdog` passes it
// over, and so does a job that waits for its own `cat` to end.
inline constexpr char witness_name[] = "signal-witness";
// Returns when its input ends.
void be_the_witness();

// Has that signal end or stop us, as it has the job, so that our caller sees the same.
void suffer(int number);

}  // namespace hangdog::supervisor
