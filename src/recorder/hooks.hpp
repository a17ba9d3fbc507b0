// What is noted around each kind of call. A `before` may point the call's status argument at a status of its own.
#pragma once

#include "recorder/requests.hpp"
#include "recorder/state.hpp"

namespace hangdog::recorder {

// Of the sending half of a call, or the whole of one that has no halves.
constexpr OpKind op_kind(Kind kind) {
  if (kind == Kind::send || kind == Kind::exchange) return OpKind::send;
  if (kind == Kind::synchronous_send) return OpKind::synchronous_send;
  if (kind == Kind::buffered_send) return OpKind::buffered_send;
  return kind == Kind::file_io ? OpKind::file_io : OpKind::opaque;
}

void before_message(Invocation& in);
void after_message(Invocation& in, int result);
inline bool is_open(const Op& receive) { return receive.peer == any || receive.tag == any; }
// Counts a finished receive. `status` is read only if it was open. Needs the Guard.
void note_arrival(const Op& op, Word status);

void before_collective(Invocation& in);
void after_collective(Invocation& in, int result);

void before_failure_call(Invocation& in);
void after_failure_call(Invocation& in, int result);
// For any call that did not succeed.
void note_error(Thread& thread, int result);
void note_fault_tolerance();
void note_time_out();

// False if this is not the process's first, outermost MPI_Init, or no record could be made.
bool before_init();
void after_init(int result);
void before_finalize();
void after_finalize();

}  // namespace hangdog::recorder
