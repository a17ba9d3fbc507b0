// Decides when a running thread may be stopped.
//
// A thread inside a large write to a pipe or socket also shows as running. A stop would make that call return early
// with a part of its bytes, and nothing can mend that. But such a call sleeps often, so a thread is stopped only once
// it has been seen to run without sleeping, and for much longer if it may be moving data. A large read of
// /dev/urandom never sleeps, so neither is one stopped while its time goes to the kernel.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "model/stack.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe::stack {

class StopGuard {
 public:
  // Reads the thread's counters, and compares them with those of earlier calls. It does not wait.
  bool may_stop(model::Pid pid, model::Pid tid);
  // Our own stop counts as a sleep.
  void note_stop(model::Pid tid);

 private:
  struct Counters {
    uint64_t cpu_nanoseconds = 0;
    uint64_t sleeps = 0;
    uint64_t bytes_read = 0;
    uint64_t reads = 0;
    uint64_t bytes_written = 0;
    uint64_t writes = 0;
    uint64_t user_ticks = 0;
    uint64_t kernel_ticks = 0;
    uint64_t turns_given_up = 0;
    bool filtered = false;
  };
  struct Record {
    Counters last;
    sys::Instant seen;
    sys::Instant calm_since;
    uint64_t cpu_when_calm = 0;
    bool moves_data = false;
    bool in_kernel = true;  // most of its time goes to long calls there, or it is too young to tell
    Counters judged;        // as of then
  };
  static std::optional<Counters> read_counters(model::Pid pid, model::Pid tid);
  static bool moved_in_bulk(const Counters& before, const Counters& after);
  static bool makes_short_calls(const Counters& before, const Counters& after);

  std::mutex mutex_;
  std::map<model::Pid, Record> records_;
};

}  // namespace hangdog::probe::stack
