// Takes the stacks of another process's threads, without harming it. Names are left to symbols/.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/stack.hpp"
#include "probe/memory_map.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {

// /proc/PID/task/TID/syscall of a thread that is not running.
struct Syscall {
  long number = -1;  // -1: held up outside any call, as in a page fault or a stop
  uint64_t arguments[6] = {};
  Remote stack_pointer{};
  Remote program_counter{};
};

// Nothing if the thread runs, is gone, or may not be read.
std::optional<Syscall> read_syscall(model::Pid pid, model::Pid tid);
std::optional<Syscall> parse_syscall(std::string_view line);

struct ThreadStack {
  model::Pid tid = 0;
  std::vector<model::Stack> samples;  // one if it is blocked; none if it could not be read
  bool holds_gil = false;
  bool nan_in_registers = false;  // a running thread was seen to compute with it
  bool refused = false;           // ptrace was, so it has samples only from perf_event_open
  bool call_returned = false;     // from the MPI call in its last sample; watched for only if ptrace was refused
  bool was_stopped = false;
  bool was_running = false;  // at its last sample
};

struct ProcessStacks {
  std::vector<ThreadStack> threads;
  std::string python_version;       // "3.11"; empty if it is no Python
  std::vector<std::string> unseen;  // sentences on what is missing: an unknown Python, a binary that does not answer
};

struct StackRequest {
  std::vector<model::Pid> tids;
  int running_samples = 1;  // 0: a running thread is not sampled, and gets only its Python frames
  sys::Instant deadline;    // threads not reached by then are left out
  // For a profile: a running thread is sampled this long after our preparations, which on a full node have taken some
  // rank's CPU, and so made all the others wait for it.
  std::optional<sys::Seconds> settle_for;
};

// Keeps what it learns of each module, for all the processes of a node. It may be called from several threads, and
// one that is abandoned inside it holds up no other.
class StackReader {
 public:
  StackReader();

  // Returns by the deadline, with what it has by then. A running thread is stopped only where perf_event_open is not
  // allowed. No other thread of this process may wait for any child (waitpid(-1)) meanwhile: it would take our stops.
  ProcessStacks read(model::Pid pid, const MemoryMap& map, const StackRequest& request);
  // The call that returns to that address.
  model::Frame call_before(uint64_t address, model::Pid pid, const MemoryMap& map, sys::Instant deadline);
  // Reads the counters of running threads and touches nothing. Called 0.1 s or more before read(), it saves the time
  // that read() would spend in making sure that they are not in the middle of a transfer.
  void watch(model::Pid pid, const std::vector<model::Pid>& tids);

  // On a crowded node a thread must wait for its turn to be sampled. This lets many wait at once, for read() to
  // collect. It drops those that were ordered before.
  void order_samples(const std::vector<model::Pid>& tids);

  struct Shared;

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace hangdog::probe
