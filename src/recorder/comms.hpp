// The table of communicators, files and windows, each with one identity across ranks, and the messages counted on each.
// All but translate() and add_comm() need the Guard.
#pragma once

#include "recorder/state.hpp"

namespace hangdog::recorder {

// Null once its slot has been filled again.
inline Comm* comm_at(CommRef ref) {
  Comm& comm = record->comms[slot_of(ref)];
  return ref && comm.ref == ref ? &comm : nullptr;
}

inline void mark_inexact(CommRef ref) {
  if (Comm* comm = comm_at(ref)) comm->inexact = 1;
}

// The communicator, file or window that the call works on; 0 if it is unknown.
CommRef object_of(const Invocation& in);
CommRef find_object(Word handle, CommKind kind);

// A group in world ranks, on the heap.
struct Members {
  Members() = default;
  Members(const Members&) = delete;
  ~Members();

  Run* runs = nullptr;
  uint32_t length = 0;
  uint64_t hash = 0;
  bool known = false;
  bool sampled = false;  // too large to look up every rank
  bool outside = false;
};
void translate(Word group, Members& members);

void start_comms();
// Enters a new communicator. Its members agree on `seed`; unless that is `unique`, they also count how often they have
// used it together.
CommRef add_comm(Word handle, uint64_t seed, bool unique);
// Enters something with the members of `parent`.
Comm* add_copy(Word handle, CommKind kind, const Comm& parent, uint64_t seed);
void set_path(Comm& file, const char* path);
void remove_comm(CommRef ref);

// Where a channel is, unless another came first.
inline Channel& home_of(CommRef comm, int32_t peer) {
  return record->channels[(comm * 2477 + static_cast<uint32_t>(peer) * 5063) % max_channels];
}

inline uint64_t add_message(Tally& sums, int32_t tag) {
  const uint64_t value = static_cast<uint32_t>(tag);
  sums.tags += value;
  sums.squares += value * value;
  return ++sums.count;
}

// Null if there is no room for it.
Channel* channel_for(CommRef comm, int32_t peer);
// Numbers the send, too.
void count_sent(Op& op);
void count_received(CommRef comm, int32_t peer, int32_t tag);

}  // namespace hangdog::recorder
