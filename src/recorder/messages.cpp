// Sends, receives and probes, and the calls of which no more is known than their communicator.
#include "recorder/comms.hpp"
#include "recorder/hooks.hpp"

namespace hangdog::recorder {

void note_arrival(const Op& op, Word status) {
  if (!is_open(op)) return count_received(op.comm, op.peer, op.tag);
  if (status == abi.status_ignore) return mark_inexact(op.comm);
  const Word source = status + abi.source_offset;
  count_received(op.comm, load<int32_t>(source), load<int32_t>(source + sizeof(int32_t)));
}

// ops[0] is the sending half, or the whole of any other call; ops[1] is the receiving half.
void before_message(Invocation& in) {
  const Call& call = in.call;
  Op* ops = in.thread.ops;
  const bool sends = call.send_tag >= 0;
  const bool to_nobody = call.destination >= 0 && in.integer(call.destination) == abi.proc_null;
  const int64_t bytes = sends && !to_nobody ? bytes_of(in, call.count, call.type) : -1;
  const Guard guard;
  const CommRef comm = object_of(in);
  if (sends && !to_nobody) {
    ops[0] = {op_kind(call.kind), comm, in.integer(call.destination), in.integer(call.send_tag), bytes};
    // Counted before it leaves, so that no message is ever under way without being known.
    if (!call.persistent) count_sent(ops[0]);
  } else if (call.source < 0 && !to_nobody) {
    ops[0] = {op_kind(call.kind), comm, nobody, any, -1};
  }
  if (call.source >= 0 && in.integer(call.source) != abi.proc_null) {
    const int32_t source = in.integer(call.source);
    const int32_t tag = in.integer(call.receive_tag);
    const bool probes = call.kind == Kind::probe || call.kind == Kind::matched_probe;
    ops[1] = {probes ? OpKind::probe : OpKind::receive, comm, source == abi.any_source ? any : source,
              tag == abi.any_tag ? any : tag, -1};
    if (call.status >= 0 && is_open(ops[1]) && in.arguments[call.status] == abi.status_ignore) {
      in.arguments[call.status] = reinterpret_cast<Word>(in.status);
    }
  }
  in.thread.wants_any = 0;
  const bool polls = call.flag >= 0 || call.kind == Kind::flag_poll;
  in.thread.activity = polls ? Activity::polled : call.new_request >= 0 ? Activity::idle : Activity::blocked;
}

void after_message(Invocation& in, int result) {
  const Call& call = in.call;
  Thread& thread = in.thread;
  const Op* ops = thread.ops;
  if (result != 0) return note_error(in.thread, result);
  const bool receives = call.source >= 0 && ops[1].kind != OpKind::none;
  if (call.new_request >= 0) {
    const Guard guard;
    // The status of MPI_Isendrecv is not filled in by every MPI, and the table holds one operation a request.
    if (call.kind == Kind::exchange && receives && is_open(ops[1])) mark_inexact(ops[1].comm);
    const Op& op = call.source >= 0 && (receives || call.kind != Kind::exchange) ? ops[1] : ops[0];
    return add_request(thread, handle_at(in.arguments[call.new_request]), op, call.persistent);
  }
  const bool found =
      call.flag >= 0 ? in.output(call.flag) != 0 : call.kind != Kind::flag_poll && call.kind != Kind::flush;
  if (call.kind == Kind::flush) thread.activity = Activity::polled;
  if (!found || (call.flag >= 0 && call.source >= 0 && !receives)) {
    ++thread.polls;
    return;
  }
  thread.activity = Activity::idle;
  if (receives && call.kind != Kind::probe) {
    const Guard guard;
    note_arrival(ops[1], in.arguments[call.status]);
  }
  thread.completed += receives || ops[0].kind != OpKind::none;
}

}  // namespace hangdog::recorder
