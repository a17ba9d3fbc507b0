// The memory that libhangdog.so shares with the agent. The library writes it with plain stores and never waits for a
// reader, so a copy is consistent only if the rank stood still while it was made.
#pragma once

#include <cstdint>

namespace hangdog::recorder {

inline constexpr char record_name[] = "hangdog-record";
inline constexpr uint64_t record_magic = 0x68616e67646f6706;  // the last byte numbers this layout and calls.def

inline constexpr uint32_t max_threads = 256;
inline constexpr uint32_t max_comms = 512;
inline constexpr uint32_t max_runs = 8192;
inline constexpr uint32_t max_requests = 4096;
inline constexpr uint32_t near_homes = 1024;
inline constexpr uint32_t near_reach = 8;
inline constexpr uint32_t max_channels = 8192;
inline constexpr uint32_t channels_a_block = max_channels / 64;
inline constexpr uint32_t max_paths = 32;
inline constexpr uint32_t max_declared = 1024;
inline constexpr uint32_t kept_collectives = 8;

// Stand-ins for constants whose values differ from one MPI to another.
inline constexpr int32_t any = -1;
inline constexpr int32_t nobody = -2;

// A communicator's slot in the low half, and how often that slot has been filled in the high half. 0 is none.
using CommRef = uint32_t;
constexpr uint32_t slot_of(CommRef ref) { return ref % max_comms; }

enum class Phase : uint32_t { starting, running, finalizing, finalized, aborting, unknown_mpi };

enum class OpKind : uint8_t {
  none,  // needs nobody: MPI_PROC_NULL, an inactive request
  send,
  synchronous_send,
  buffered_send,
  receive,
  probe,
  collective,
  recovery,           // ULFM's shrink and agree, which are numbered apart from the other collectives
  opaque,             // needs some member of its communicator, or of the world
  outside,            // needs a process beyond this world
  file_io,            // needs no other rank
  latest_collective,  // of its communicator, which has the rest
};

struct Op {
  OpKind kind;
  CommRef comm;
  int32_t peer;  // in the communicator's numbering
  int32_t tag;
  int64_t bytes;   // -1 if unknown
  uint64_t order;  // numbers collectives on their communicator, sends on their channel, receives on the rank
};

enum class Activity : uint8_t { idle, blocked, polled };

struct alignas(128) Thread {
  uint64_t completed;
  uint64_t polls;
  uint64_t entries;  // calls entered
  int32_t tid;       // 0 while the slot is vacant; the counters live on
  uint16_t call;
  Activity activity;
  uint8_t wants_any;  // one of its operations is enough
  Op ops[2];          // besides the requests that name it as their waiter
};

struct alignas(16) Request {
  Op op;
  uint64_t handle;
  uint16_t next;    // in its chain, from 1; for a near request, whether a call has taken it
  uint16_t waiter;  // the thread that waits for it or polled it last, from 1
  uint8_t active;
  uint8_t plain;    // a real operation under way, which ends without a look at its status
  uint8_t claimed;  // `waiter` is in a call on it now
  uint8_t persistent : 1;
  uint8_t cancelled : 7;

  bool is_vacant() const { return !active && !persistent; }
};

// World ranks first, first + stride, ...
struct Run {
  int32_t first;
  int32_t stride;
  int32_t count;
};

// A part of Record::runs.
struct Group {
  uint16_t begin;
  uint16_t length;
};

struct Collective {
  uint32_t call;
  int32_t root;  // or `nobody`
  int64_t bytes;
};

enum class CommKind : uint8_t { communicator, file, window };

struct Comm {
  uint64_t id;  // the same on every member
  CommRef ref;
  int32_t rank;
  Group local;
  Group remote;    // empty but for an intercommunicator
  uint32_t freed;  // 0 while it lives, then its place in the order of freeing
  CommKind kind;
  uint8_t inexact;  // some of its traffic went uncounted
  uint8_t outside;  // has members beyond this world, and no groups here
  uint8_t revoked;
  uint8_t unfinished;
  uint16_t path;  // from 1
  uint64_t collectives;
  uint64_t recoveries;
  Collective recent[kept_collectives];  // number n is at n % kept_collectives, counting from 1
};

// Sums over messages, which wrap. The difference between both ends tells which tags are under way.
struct Tally {
  uint64_t count;
  uint64_t tags;
  uint64_t squares;
};

struct Channel {
  CommRef comm;
  int32_t peer;
  Tally sent;
  Tally received;
  uint64_t sent_from;  // the return address of the last send
};

struct Header {
  uint64_t magic;
  Phase phase;
  int32_t rank;
  int32_t size;
  uint32_t threads;   // slots ever used
  uint32_t requests;  // likewise
  uint32_t declared;
  uint32_t failures;
  uint8_t any_thread_may_call;
  uint8_t tolerates_failures;
  uint8_t inexact;               // some call went unrecorded
  uint8_t knows_other_worlds;    // it has had a communicator with members beyond this one
  uint8_t has_a_poller;          // a function of the program's, which MPI calls while it waits
  uint64_t stray_completions;    // by threads that found no slot
  uint64_t used_channel_blocks;  // a bit each, since reading an untouched page would allocate it
};

struct Record {
  Header header;
  char library[128];
  char settings[256];  // of the failure detector
  char time_out[64];   // the variable with which MPI gives up a call that does not return
  Thread threads[max_threads];
  Comm comms[max_comms];  // filled in turn
  Run runs[max_runs];
  Request near_requests[near_homes + near_reach];  // each within reach of the hash of its handle
  Request requests[max_requests];                  // those that found no room there
  Channel channels[max_channels];
  char paths[max_paths][256];
  int32_t declared[max_declared];  // world ranks that MPI has reported as failed
};
inline constexpr uint64_t record_bytes = sizeof(Record);
static_assert(record_bytes <= 1 << 20);

// In the library's own data, in every process. The agent finds it by its first member.
struct AlarmNote {
  uint64_t magic = 0x6d72616c612d6468;
  int64_t due = 0;  // in seconds of CLOCK_MONOTONIC, rounded up; 0 if no alarm is set
};

// Likewise: where the main thread has its errno.
struct ErrorNote {
  uint64_t magic = 0x6f6e7272652d6468;
  uint64_t address = 0;
};

// Likewise: the last child that had failed when a thread other than the main one collected it.
struct ChildNote {
  uint64_t magic = 0x646c6968632d6468;
  int32_t pid = 0;
  int32_t status = 0;     // as from waitpid()
  int32_t collector = 0;  // that thread; 0 if there was none
};

}  // namespace hangdog::recorder
