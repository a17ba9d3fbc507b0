// A communication domain as one rank sees it: the groups that it is a member of, how many collectives it has entered in
// each, and its pending operations. The recorder fills this in for MPI, and judge/sources/ for other runtimes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/id_set.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

enum class RankPhase { starting, running, finalizing, finalized, aborting };

// The counters that a pulse reads.
struct RankPulse {
  RankPhase phase = RankPhase::starting;  // `starting` is inside MPI_Init
  Rank rank = -1;                         // unknown while starting
  int32_t size = 0;
  uint64_t completed = 0;           // operations that finished; polls that found nothing are not among them
  uint64_t polls = 0;               // polls that found nothing
  bool blocked = false;             // some thread is inside a call that can block
  uint32_t failures = 0;            // rises whenever the rank learns of a failed rank, or enters a recovery call (ULFM)
  bool tolerates_failures = false;  // ULFM is switched on or in use, so the job may outlive a rank
  HANGDOG_FIELDS(phase, rank, size, completed, polls, blocked, failures, tolerates_failures)
};

// For a source or a tag: any will do. For a root or a size: there is none, or it is unknown.
inline constexpr int32_t any_value = -1;

enum class OperationKind {
  send,  // may finish by being buffered
  synchronous_send,
  receive,
  probe,
  collective,
  recovery,  // ULFM's shrink and agree
  opaque,    // needs some member of its communicator or, if that is unknown, of the world
  outside,   // needs a process beyond this world
  file_io,   // needs no other rank
};

// An operation that was started and has not been reported as finished.
struct Operation {
  OperationKind kind = OperationKind::opaque;
  uint64_t comm = 0;  // 0 if unknown
  Rank peer = any_value;
  int32_t tag = any_value;
  int64_t bytes = any_value;
  uint64_t number = 0;  // from 1: among the collectives, the recovery calls, or the sends to this peer
  Pid waiter = 0;       // the thread that is blocked on it, or polls it
  HANGDOG_FIELDS(kind, comm, peer, tag, bytes, number, waiter)
};

// The ranks first, first + stride, ...
struct RankRun {
  Rank first = 0;
  int32_t stride = 1;
  int32_t count = 0;
  HANGDOG_FIELDS(first, stride, count)
};

struct Collective {
  std::string call;
  Rank root = any_value;
  int64_t bytes = any_value;  // only where all members must agree on it
  HANGDOG_FIELDS(call, root, bytes)
};

// Sums over messages, modulo 2^64.
struct MessageTally {
  uint64_t count = 0;
  uint64_t tags = 0;
  uint64_t squares = 0;  // of the tags
  HANGDOG_FIELDS(count, tags, squares)
};

struct PeerTraffic {
  Rank peer = 0;
  MessageTally sent;  // counted when a send starts
  MessageTally received;
  HANGDOG_FIELDS(peer, sent, received)
};

enum class CommKind { communicator, file, window };

// The identity of the group of all ranks.
inline constexpr uint64_t world_comm = 1;

// A group of ranks with collectives of its own: a communicator, a process group, or a file or window of MPI.
struct Comm {
  uint64_t id = 0;  // the same on all members
  CommKind kind = CommKind::communicator;
  bool exact = true;  // every message and collective on it was counted
  bool revoked = false;
  bool unfinished = false;               // a file that was opened for writing, and whose closing has not ended
  Shared<std::vector<RankRun>> members;  // both groups of an intercommunicator
  Shared<std::string> path;
  uint64_t collectives = 0;  // how many the rank has entered
  uint64_t recoveries = 0;
  Shared<std::vector<Collective>> recent;  // the last few, oldest first
  std::vector<PeerTraffic> channels;       // by rising peer
  HANGDOG_FIELDS(id, kind, exact, revoked, unfinished, members, path, collectives, recoveries, recent, channels)
};

// A thread that has made calls.
struct CallingThread {
  Pid tid = 0;
  std::string call;      // the call that it is in, else the poll that it made last, else empty
  bool blocked = false;  // inside `call`, which can block
  uint64_t polls = 0;
  uint64_t entries = 0;    // calls entered: the same at two looks means the same call
  bool wants_any = false;  // one of the operations that it waits for is enough
  HANGDOG_FIELDS(tid, call, blocked, polls, entries, wants_any)
};

struct RankRecord {
  RankPulse pulse;
  std::string library;              // "Open MPI v4.1.4"
  bool any_thread_may_call = true;  // MPI_THREAD_MULTIPLE, or more threads have called than the level allows
  std::vector<CallingThread> threads;
  bool exact = true;                // no call went unrecorded
  std::vector<Operation> ops;       // in the order in which they were started
  std::vector<Comm> comms;          // by rising id; those in use, and the last few that were freed
  RankSet declared_dead;            // by MPI to this rank (ULFM)
  std::string detector_settings;    // "mpi_ft_detector_timeout=0.5"
  bool knows_other_worlds = false;  // by spawning or connecting, so a wait that is not fully on record may be for those
  bool has_a_poller = false;        // it has handed MPI a function to call while it waits
  std::string time_out;             // the variable with which MPI gives up a call that does not return
  HANGDOG_FIELDS(pulse, library, any_thread_may_call, threads, exact, ops, comms, declared_dead, detector_settings,
                 knows_other_worlds, has_a_poller, time_out)
};

// How a process ended, as far as it was seen.
struct Exit {
  std::optional<int32_t> code;
  std::optional<int32_t> signal;
  HANGDOG_FIELDS(code, signal)

  int shell_status() const { return signal ? 128 + *signal : code.value_or(0); }
};

}  // namespace hangdog::model
