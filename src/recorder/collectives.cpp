// Collectives, and among them the calls that make and end communicators, files and windows.
#include "recorder/comms.hpp"
#include "recorder/hooks.hpp"

namespace hangdog::recorder {
namespace {

// The size on which all members must agree. Arguments that MPI ignores on this rank may hold anything.
int64_t agreed_bytes(const Invocation& in, bool is_root) {
  const Call& call = in.call;
  if (is_root && call.root_count >= 0) return bytes_of(in, call.root_count, call.root_type);
  return bytes_of(in, call.count, call.type);
}

void enter_new_object(const Invocation& in) {
  const Call& call = in.call;
  const Op& op = in.thread.ops[0];
  const Word address = in.arguments[call.new_object];
  const Word handle = call.kind == Kind::open_file ? load<Word>(address) : handle_at(address);
  if (call.kind == Kind::bridge || call.kind == Kind::assemble || call.kind == Kind::connect) {
    add_comm(handle, in.id, false);
    return;
  }
  uint64_t seed = 0;
  {
    const Guard guard;
    const Comm* parent = comm_at(op.comm);
    if (!parent) return;
    seed = mix(parent->id, op.order);
    if (call.kind != Kind::derive) {
      const CommKind kind = call.kind == Kind::open_file     ? CommKind::file
                            : call.kind == Kind::open_window ? CommKind::window
                                                             : CommKind::communicator;
      Comm* copy = add_copy(handle, kind, *parent, seed);
      if (copy && call.path >= 0) {
        set_path(*copy, reinterpret_cast<const char*>(in.arguments[call.path]));
        copy->unfinished = !(in.integer(call.path + 1) & abi.read_only_mode);
      }
      return;
    }
  }
  add_comm(handle, seed, true);
}

}  // namespace

void before_collective(Invocation& in) {
  const Call& call = in.call;
  Op& op = in.thread.ops[0];
  op = {call.kind == Kind::connect ? OpKind::outside : OpKind::opaque, 0, nobody, any, -1};
  bool sized = false;
  bool is_root = false;
  {
    const Guard guard;
    op.comm = object_of(in);
    // Freed on entry: another thread may be given the same handle before this call returns.
    if (call.kind == Kind::release || call.kind == Kind::close) remove_comm(op.comm);
    Comm* comm = comm_at(op.comm);
    if (comm && call.kind != Kind::release && call.kind != Kind::assemble) {
      const bool plain = !comm->remote.length && !comm->outside;
      if (plain && call.root >= 0) op.peer = in.integer(call.root);
      if (call.kind != Kind::connect && call.kind != Kind::bridge) op.kind = OpKind::collective;
      op.order = ++comm->collectives;
      comm->recent[op.order % kept_collectives] = {in.id, op.peer, -1};
      sized = plain && call.count >= 0;
      is_root = op.peer == comm->rank;
    }
  }
  if (sized) {
    op.bytes = agreed_bytes(in, is_root);
    const Guard guard;
    record->comms[slot_of(op.comm)].recent[op.order % kept_collectives].bytes = op.bytes;
  }
  if (call.kind == Kind::bridge) op.comm = 0;  // it also waits for the other side, which can be anyone
  in.thread.activity = call.new_request >= 0 && !call.persistent ? Activity::idle : Activity::blocked;
}

void after_collective(Invocation& in, int result) {
  const Call& call = in.call;
  Op& op = in.thread.ops[0];
  in.thread.activity = Activity::idle;
  if (result != 0) return note_error(in.thread, result);
  if (call.new_object >= 0) enter_new_object(in);
  if (call.kind == Kind::close && call.on_file) {
    const Guard guard;
    if (Comm* file = comm_at(op.comm)) file->unfinished = 0;
  }
  if (call.new_request < 0) {
    in.thread.completed += call.kind != Kind::release;
    return;
  }
  // Persistent collectives may be started in any order.
  if (call.persistent) op.kind = OpKind::opaque;
  const Guard guard;
  add_request(in.thread, handle_at(in.arguments[call.new_request]), op, call.persistent);
}

}  // namespace hangdog::recorder
