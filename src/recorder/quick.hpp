// Short paths for the commonest calls, in their commonest case: one thread calls MPI, the communicator, peer and
// datatype have been met before, and no status need be added. They leave the same record as the hooks, in a third of
// the instructions. Each decides before it changes anything, and hands any other case to the hooks.
#pragma once

#include <algorithm>

#include "recorder/comms.hpp"
#include "recorder/hooks.hpp"
#include "recorder/routes.hpp"

namespace hangdog::recorder {

constexpr bool has_quick_path(CallId id) {
  for (const CallId quick :
       {id_MPI_Send, id_MPI_Ssend, id_MPI_Recv, id_MPI_Sendrecv, id_MPI_Isend, id_MPI_Issend, id_MPI_Irecv,
        id_MPI_Iprobe, id_MPI_Wait, id_MPI_Waitall, id_MPI_Waitany, id_MPI_Test, id_MPI_Testall, id_MPI_Testany,
        id_MPI_Barrier, id_MPI_Bcast, id_MPI_Reduce, id_MPI_Allreduce}) {
    if (id == quick) return true;
  }
  return false;
}

// The requests of the last call on a short path that had any; null for those that need nothing.
inline constexpr uint32_t most_quick_claims = 256;
inline constinit Request* quick_claims[most_quick_claims] = {};
inline constinit uint32_t quick_claimed = 0;

// The last poll of its kind. While it has found nothing and no other call has come since, the record already shows
// another like it, which need only be counted.
struct LastPoll {
  uint64_t entry;  // its thread's count of calls; 0 once it has found something or failed
  Word status;
  Word asked_for[most_quick_claims];  // requests; or a communicator, source and tag
};
template <CallId id>
inline constinit LastPoll last_poll = {};

// After a call that failed or was abandoned. Requests that are still in the array at `handles` stay on record.
void drop_quick_claims(Word handles);
// The rare endings. Those that take a result return it.
int end_quick_call_badly(int result, Word handles);
void add_request_slowly(Word handle, const Op& op);
void count_received_slowly(const Op& op);
bool finish_slowly(const Request& request, Word status);

template <CallId id>
class Quick {
 public:
  Quick(const Word* arguments, Word frame) : arguments_(arguments), frame_(frame) {}

  int run(auto forward, auto general) const {
    if constexpr (call.requests >= 0) {
      return __builtin_expect(abi.int_handles, 0) ? on_requests<uint32_t>(forward, general)
                                                  : on_requests<Word>(forward, general);
    } else if constexpr (call.kind == Kind::collective) {
      return collective(forward, general);
    } else if constexpr (call.kind == Kind::probe) {
      return poll_for_message(forward, general);
    } else if constexpr (call.new_request >= 0) {
      return post(forward, general);
    } else {
      return transfer(forward, general);
    }
  }

  // After the hooks have seen the call succeed, so that the next one like it can take the short path.
  void learn() const {
    if constexpr (call.kind == Kind::collective || call.kind == Kind::probe) {
      learn_route(key(nobody));
    } else {
      if (sends && integer(call.destination) >= 0) learn_route(key(integer(call.destination)));
      if (receives && receives_exactly()) learn_route(source_key());
    }
  }

 private:
  // NOLINTBEGIN(bugprone-dynamic-static-initializers): it takes any constant of a template for dynamic
  static constexpr Call call = calls[id];
  static constexpr bool sends = call.destination >= 0;
  static constexpr bool receives = call.source >= 0;
  static constexpr bool blocks = call.kind == Kind::complete;
  // NOLINTEND(bugprone-dynamic-static-initializers)

  static Thread& thread() { return record->threads[0]; }
  static bool went_badly(int result) { return __builtin_expect(result != 0, 0) || __builtin_expect(!local.frame, 0); }

  int32_t integer(int position) const { return static_cast<int32_t>(arguments_[position]); }
  RouteKey key(int32_t peer) const {
    return {arguments_[call.object], call.type < 0 ? 0 : arguments_[call.type], peer};
  }
  RouteKey source_key() const { return {arguments_[call.object], 0, integer(call.source)}; }
  int64_t bytes(const Route& route) const {
    return call.count < 0 ? -1 : int64_t{integer(call.count)} * route.item_size;
  }

  void begin(Activity activity) const {
    Thread& self = thread();
    local.frame = frame_;
    ++self.entries;
    self.call = id;
    self.activity = activity;
    self.wants_any = call.index >= 0;
  }

  static int end(uint64_t completed) {
    Thread& self = thread();
    self.activity = Activity::idle;
    self.completed += completed;
    local.frame = 0;
    return 0;
  }

  static int end_empty_poll() {
    ++thread().polls;
    local.frame = 0;
    return 0;
  }

  // The wildcards and MPI_PROC_NULL are negative in every MPI.
  bool receives_exactly() const { return (integer(call.source) | integer(call.receive_tag)) >= 0; }
  const Route* route_out() const {
    return integer(call.destination) >= 0 ? find_route(key(integer(call.destination))) : nullptr;
  }
  const Route* route_in() const { return receives_exactly() ? find_route(source_key()) : nullptr; }

  void show_send(const Route& route) const {
    const int32_t tag = integer(call.send_tag);
    route.channel().sent_from = caller();
    thread().ops[0] = {op_kind(call.kind),
                       route.ref,
                       integer(call.destination),
                       tag,
                       bytes(route),
                       add_message(route.channel().sent, tag)};
  }

  // Its size and number are never read.
  static void show_receive(OpKind kind, CommRef comm, int32_t peer, int32_t tag) {
    Op& op = thread().ops[1];
    op.kind = kind;
    op.comm = comm;
    op.peer = peer;
    op.tag = tag;
  }

  int transfer(auto forward, auto general) const {
    const Route* out = sends ? route_out() : nullptr;
    const Route* in = receives ? route_in() : nullptr;
    if ((sends && !out) || (receives && !in)) [[unlikely]] {
      return general();
    }
    Tally* received = receives ? &in->channel().received : nullptr;
    if constexpr (sends) show_send(*out);
    if constexpr (receives) show_receive(OpKind::receive, in->ref, integer(call.source), integer(call.receive_tag));
    if constexpr (!sends || !receives) thread().ops[sends].kind = OpKind::none;
    begin(Activity::blocked);
    if (const int result = forward(); went_badly(result)) return end_quick_call_badly(result, 0);
    if constexpr (receives) add_message(*received, thread().ops[1].tag);
    return end(1);
  }

  int post(auto forward, auto general) const {
    const Route* route = sends ? route_out() : route_in();
    if (!route) [[unlikely]] {
      return general();
    }
    if constexpr (sends) show_send(*route);
    if constexpr (receives) show_receive(OpKind::receive, route->ref, integer(call.source), integer(call.receive_tag));
    begin(Activity::idle);
    if (const int result = forward(); went_badly(result)) return end_quick_call_badly(result, 0);
    local.frame = 0;
    const Word handle = handle_at(arguments_[call.new_request]);
    const Op& op = thread().ops[receives];
    if (sends && finished_at_once(handle)) [[likely]] {
      ++thread().completed;
    } else if (Request& home = *home_of(handle); home.is_vacant() && !finished_at_once(handle)) [[likely]] {
      home.op = op;
      if (receives) home.op.order = ++posted;
      home.handle = handle;
      home.next = home.waiter = home.claimed = home.persistent = home.cancelled = 0;
      home.active = home.plain = 1;
    } else {
      add_request_slowly(handle, op);
    }
    return 0;
  }

  static bool follows_an_empty_poll() { return last_poll<id>.entry == thread().entries; }
  bool found_nothing(int result) const {
    return !went_badly(result) && __builtin_expect(!load<int32_t>(arguments_[call.flag]), 1);
  }

  int poll_for_message(auto forward, auto general) const {
    Word* const last = last_poll<id>.asked_for;
    if (follows_an_empty_poll() && last[0] == arguments_[call.object] && last[1] == arguments_[call.source] &&
        last[2] == arguments_[call.receive_tag]) [[likely]] {
      local.frame = frame_;
    } else {
      const Route* route = find_route(key(nobody));
      if (!route || integer(call.source) == abi.proc_null) [[unlikely]] {
        return general();
      }
      thread().ops[0].kind = OpKind::none;
      show_receive(OpKind::probe, route->ref, std::max(integer(call.source), any),
                   std::max(integer(call.receive_tag), any));
      begin(Activity::polled);
      last_poll<id>.entry = thread().entries;
      last[0] = arguments_[call.object];
      last[1] = arguments_[call.source];
      last[2] = arguments_[call.receive_tag];
    }
    const int result = forward();
    if (found_nothing(result)) return end_empty_poll();
    last_poll<id>.entry = 0;
    return went_badly(result) ? end_quick_call_badly(result, 0) : end(1);
  }

  int collective(auto forward, auto general) const {
    const Route* route = find_route(key(nobody));
    if (!route) [[unlikely]] {
      return general();
    }
    Thread& self = thread();
    Comm& comm = route->comm();
    comm.recent[++comm.collectives % kept_collectives] = {id, call.root >= 0 ? integer(call.root) : nobody,
                                                          bytes(*route)};
    self.ops[0].comm = route->ref;
    self.ops[0].kind = OpKind::latest_collective;
    self.ops[1].kind = OpKind::none;
    begin(Activity::blocked);
    if (const int result = forward(); went_badly(result)) return end_quick_call_badly(result, 0);
    return end(1);
  }

  // The caller's own, in a call that finishes one request at most.
  Word sole_status() const {
    return call.request_count < 0 || call.index >= 0 ? arguments_[call.status] : abi.status_ignore;
  }

  // A status tells who has answered a wildcard receive.
  bool can_finish(const Request& request) const {
    return __builtin_expect(request.plain, 1) ||
           (request.active && !request.persistent && !request.cancelled && sole_status() != abi.status_ignore);
  }

  // Whether it was a real operation.
  bool finish(Request* request) const {
    if (!request) [[unlikely]] {
      return false;
    }
    if (!request->plain) [[unlikely]] {
      return finish_slowly(*request, sole_status());
    }
    request->active = request->plain = 0;
    const Op& op = request->op;
    if (op.kind != OpKind::receive) [[unlikely]] {
      return true;
    }
    if (Channel& channel = home_of(op.comm, op.peer); channel.comm == op.comm && channel.peer == op.peer) [[likely]] {
      add_message(channel.received, op.tag);
    } else {
      count_received_slowly(op);
    }
    return true;
  }

  template <typename Handle>
  bool repeats_the_last_poll(Word array, uint32_t count) const {
    if constexpr (blocks) return false;
    if (!follows_an_empty_poll() || last_poll<id>.status != sole_status() ||
        (call.request_count >= 0 && count != quick_claimed)) [[unlikely]] {
      return false;
    }
    for (uint32_t i = 0; i < count; ++i) {
      if (last_poll<id>.asked_for[i] != load<Handle>(array + i * sizeof(Handle))) [[unlikely]] {
        return false;
      }
    }
    return true;
  }

  // False if the hooks must see to one of them.
  template <typename Handle>
  bool claim_requests(Word array, uint32_t count) const {
    for (uint32_t i = 0; i < count; ++i) {
      const Word handle = load<Handle>(array + i * sizeof(Handle));
      Request* request = nullptr;
      if (!finished_at_once(handle) && handle != abi.request_null) [[likely]] {
        request = home_of(handle);
        if (request->handle != handle || !request->plain) [[unlikely]] {
          for (uint32_t left = near_reach; request->handle != handle || !can_finish(*request); ++request) {
            if (--left == 0) return false;
          }
        }
        request->waiter = 1;
        if (blocks) request->claimed = 1;
      }
      quick_claims[i] = request;
      if constexpr (!blocks) last_poll<id>.asked_for[i] = handle;
    }
    quick_claimed = count;
    Thread& self = thread();
    self.ops[0].kind = self.ops[1].kind = OpKind::none;
    begin(blocks ? Activity::blocked : Activity::polled);
    if constexpr (!blocks) {
      last_poll<id>.entry = self.entries;
      last_poll<id>.status = sole_status();
    }
    return true;
  }

  template <typename Handle>
  int on_requests(auto forward, auto general) const {
    const Word array = arguments_[call.requests];
    const uint32_t count = call.request_count >= 0 ? integer(call.request_count) : 1;
    if (!array || count - 1 >= most_quick_claims) [[unlikely]] {
      return general();
    }
    if (repeats_the_last_poll<Handle>(array, count)) {
      local.frame = frame_;
    } else if (!claim_requests<Handle>(array, count)) [[unlikely]] {
      return general();
    }
    const int result = forward();
    if constexpr (!blocks) {
      if (found_nothing(result)) return end_empty_poll();
      last_poll<id>.entry = 0;
    }
    if (went_badly(result)) [[unlikely]] {
      return end_quick_call_badly(result, array);
    }

    uint64_t real = 0;
    const uint32_t claimed = call.request_count >= 0 ? quick_claimed : 1;
    if constexpr (call.index >= 0) {
      const auto index = load<uint32_t>(arguments_[call.index]);
      real = index < claimed && finish(quick_claims[index]);  // else MPI_UNDEFINED
      for (uint32_t i = 0; blocks && i < claimed; ++i) {
        if (quick_claims[i]) quick_claims[i]->claimed = 0;
      }
    } else {
      for (uint32_t i = 0; i < claimed; ++i) real += finish(quick_claims[i]);
    }
    return blocks || real ? end(real) : end_empty_poll();
  }

  const Word* arguments_;
  Word frame_;
};

}  // namespace hangdog::recorder
