// What the recorder knows of one rank.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/id_set.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

enum class MpiPhase { starting, running, finalizing, finalized, aborting };

// The counters that a pulse reads.
struct MpiPulse {
  MpiPhase phase = MpiPhase::starting;  // `starting` is inside MPI_Init
  Rank rank = -1;                       // unknown while starting
  int32_t size = 0;
  uint64_t completed = 0;  // operations that finished; polls that found nothing are not among them
  uint64_t polls = 0;      // polls that found nothing
  bool blocked = false;    // some thread is inside a call that can block
  uint32_t failures = 0;   // rises whenever the rank learns of a failed rank, or enters a recovery call (ULFM)
  HANGDOG_FIELDS(phase, rank, size, completed, polls, blocked, failures)
};

// A thread that has called MPI.
struct MpiThread {
  Pid tid = 0;
  std::string call;      // the call that it is in, else the poll that it made last, else empty
  bool blocked = false;  // inside `call`, which can block
  uint64_t polls = 0;
  HANGDOG_FIELDS(tid, call, blocked, polls)
};

struct MpiState {
  MpiPulse pulse;
  std::string library;              // "Open MPI v4.1.4"
  bool any_thread_may_call = true;  // MPI_THREAD_MULTIPLE, or more threads have called than the level allows
  std::vector<MpiThread> threads;
  HANGDOG_FIELDS(pulse, library, any_thread_may_call, threads)
};

// How a process ended, as far as it was seen.
struct Exit {
  std::optional<int32_t> code;
  std::optional<int32_t> signal;
  HANGDOG_FIELDS(code, signal)
};

}  // namespace hangdog::model
