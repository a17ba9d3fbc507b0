// What the parts of the recorder share within the process: the record, its lock, and each thread's place in it.
#pragma once

#include <sched.h>

#include <atomic>

#include "recorder/abi.hpp"
#include "recorder/calls.hpp"
#include "recorder/layout.hpp"

namespace hangdog::recorder {

inline constinit Record* record = nullptr;
// Set between MPI_Init and MPI_Finalize of a known MPI, and never in a forked child.
inline std::atomic<bool> recording;
inline std::atomic<bool> threaded;

// Where the short paths of quick.hpp forward to, for MPI_X and PMPI_X. Null unless one thread alone is recorded.
inline std::atomic<void*> quick_definitions[call_count][2];
void close_quick_paths();
// Whether it was on.
bool stop_recording();

// Guards the tables, once threads may call MPI side by side. It is never held over a call that can block.
class Guard {
 public:
  Guard() : held_(threaded.load(std::memory_order_relaxed)) {
    if (held_) [[unlikely]] {
      take();
    }
  }
  Guard(const Guard&) = delete;
  ~Guard() {
    if (held_) taken_.store(false, std::memory_order_release);
  }

 private:
  [[gnu::noinline]] static void take() {
    while (taken_.exchange(true, std::memory_order_acquire)) sched_yield();
  }

  static inline std::atomic<bool> taken_;
  bool held_;
};

// Room for one call on an array of requests.
struct Scratch {
  size_t capacity;
  char* statuses;
  uint16_t* claims;  // for each request its place in the table, from 1
  size_t claimed;
};

struct Local {
  Thread* thread;
  Word frame = 1;  // of the outermost wrapper that is running, else 0; 1 until the thread has a slot
  Scratch scratch;
  bool without_slot;
  Word sent_from;
};
inline constinit thread_local Local local{};

// One call, from its wrapper's entry to its return.
struct Invocation {
  const Call& call;
  CallId id;
  Word* arguments;
  Thread& thread;
  char* status;  // room for one

  int32_t integer(int position) const { return static_cast<int32_t>(arguments[position]); }
  // What MPI has written through an int pointer.
  int32_t output(int position) const { return load<int32_t>(arguments[position]); }
};

// Where the running wrapper returns to. Only for code that is inlined into it.
[[gnu::always_inline]] inline Word caller() { return reinterpret_cast<Word>(__builtin_return_address(0)); }

// Null if all slots are taken.
Thread* enrol_thread();
// Ends the outer call of this thread without its result, as an error handler has taken over or jumped out of it.
void abandon_call();

inline void give_up_proof() { __atomic_store_n(&record->header.inexact, 1, __ATOMIC_RELAXED); }

// Bytes in the count and datatype at those positions; -1 if unknown.
int64_t bytes_of(const Invocation& in, int count, int type);
// -1 if unknown.
int size_of(Word type);
void forget_datatypes();

constexpr uint64_t mix(uint64_t seed, uint64_t value) {
  uint64_t x = (seed ^ value) * 0x9e3779b97f4a7c15 + seed;
  x = (x ^ (x >> 32)) * 0xd6e8feb86659fd93;
  return x ^ (x >> 29);
}

}  // namespace hangdog::recorder
