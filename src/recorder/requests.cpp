#include "recorder/requests.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "recorder/comms.hpp"
#include "recorder/hooks.hpp"
#include "recorder/quick.hpp"

// One handle can stand for several requests: libraries hand out a shared one for whatever finished at once, and reuse
// a handle on one thread before the call that freed it has returned on another. So a call takes its requests out of
// their chains while it runs, and puts back those that are not finished.
namespace hangdog::recorder {
namespace {

constexpr uint16_t no_request = 0;
constexpr uint16_t unlisted = 0xffff;

uint16_t chains[max_requests];
uint16_t vacant_requests;

// Places count through the chained requests, and then the near ones.
bool is_near(uint16_t place) { return place > max_requests; }
Request& chained_at(uint16_t place) { return record->requests[(place - 1U) % max_requests]; }
Request& request_at(uint16_t place) {
  return is_near(place) ? record->near_requests[place - 1U - max_requests] : chained_at(place);
}
uint16_t& chain_of(Word handle) { return chains[hash_of<12>(handle)]; }
static_assert(max_requests == 1 << 12);

void put_back(uint16_t place) {
  Request& request = request_at(place);
  request.claimed = 0;
  request.next = is_near(place) ? 0 : std::exchange(chain_of(request.handle), place);
}

void vacate(uint16_t place) {
  Request& request = request_at(place);
  request.active = request.plain = request.persistent = 0;
  if (!is_near(place)) request.next = std::exchange(vacant_requests, place);
}

uint16_t claim(Word handle) {
  if (handle == abi.request_null || finished_at_once(handle)) return no_request;
  for (Request& near : std::span(home_of(handle), near_reach)) {
    if (near.handle != handle || near.is_vacant() || near.next) continue;
    near.next = 1;
    return max_requests + 1 + (&near - record->near_requests);
  }
  uint16_t* link = &chain_of(handle);
  for (uint32_t steps = 0; *link && steps < max_requests; ++steps) {
    const uint16_t place = *link;
    Request& request = chained_at(place);
    if (request.handle == handle) {
      *link = request.next;
      return place;
    }
    link = &request.next;
  }
  return unlisted;
}

bool is_listed(uint16_t place) { return place != no_request && place != unlisted; }

bool is_send(OpKind kind) {
  return kind == OpKind::send || kind == OpKind::synchronous_send || kind == OpKind::buffered_send;
}

[[gnu::noinline]] bool grow_scratch(size_t count) {
  Scratch& scratch = local.scratch;
  const size_t capacity = std::max<size_t>(2 * count, 16);
  auto* memory = static_cast<char*>(malloc(capacity * (largest_status + sizeof(uint16_t))));
  if (!memory) return false;
  free(scratch.statuses);
  scratch = {capacity, memory, reinterpret_cast<uint16_t*>(memory + capacity * largest_status)};
  return true;
}

// Whether it was a real operation.
bool finish(uint16_t& place, Word status) {
  if (!is_listed(place)) return place == unlisted;
  Request& request = request_at(place);
  int cancelled = 0;
  if (request.cancelled && status != abi.status_ignore) mpi.test_cancelled(status, &cancelled);
  const bool real = request.active && request.op.kind != OpKind::none && !cancelled;
  if (real && request.op.kind == OpKind::receive) note_arrival(request.op, status);
  if (cancelled && is_send(request.op.kind)) mark_inexact(request.op.comm);
  request.active = request.cancelled = 0;
  if (!request.persistent) {
    vacate(place);
    place = no_request;
  }
  return real;
}

// How many real operations a call of the Wait or Test family has finished.
uint64_t finish_reported(const Invocation& in) {
  const Call& call = in.call;
  const Scratch& scratch = local.scratch;
  if (call.flag >= 0 && !in.output(call.flag)) return 0;
  const Word statuses = in.arguments[call.status];
  const int64_t count = call.index >= 0        ? 1
                        : call.done_count >= 0 ? in.output(call.done_count)
                                               : static_cast<int64_t>(scratch.claimed);
  uint64_t real = 0;
  for (int64_t i = 0; i < count; ++i) {
    const size_t which = call.index >= 0     ? in.output(call.index)
                         : call.indices >= 0 ? load<int32_t>(in.arguments[call.indices] + i * sizeof(int32_t))
                                             : i;
    if (which >= scratch.claimed) continue;  // MPI_UNDEFINED
    real += finish(scratch.claims[which], statuses == abi.status_ignore ? statuses : statuses + i * abi.status_size);
  }
  return real;
}

// MPI_Request_get_status frees nothing, and so reports the same request again and again.
uint64_t count_peeked(const Invocation& in) {
  if (in.output(in.call.flag >= 0 ? in.call.flag : in.call.done_count) <= 0) return 0;
  const Scratch& scratch = local.scratch;
  return std::any_of(scratch.claims, scratch.claims + scratch.claimed, [](uint16_t place) {
    return is_listed(place) ? request_at(place).active && request_at(place).op.kind != OpKind::none : place == unlisted;
  });
}

// After an error, the handles tell which requests are over, but not what became of their messages.
void settle_after_error(const Invocation& in) {
  const Scratch& scratch = local.scratch;
  for (size_t i = 0; i < scratch.claimed; ++i) {
    uint16_t& place = scratch.claims[i];
    if (!is_listed(place)) continue;
    mark_inexact(request_at(place).op.comm);
    if (in.call.by_address && handle_at(in.arguments[in.call.requests], i) == abi.request_null) {
      vacate(place);
      place = no_request;
    }
  }
}

// What Open MPI's MPI_Waitall makes of such a request depends on whether it is given statuses.
bool one_has_failed_already() {
  const Scratch& scratch = local.scratch;
  return abi.error_offset != 0 && std::any_of(scratch.claims, scratch.claims + scratch.claimed, [](uint16_t place) {
           return is_listed(place) && load<int32_t>(request_at(place).handle + abi.error_offset) != 0;
         });
}

void free_request(uint16_t& place) {
  if (!is_listed(place)) return;
  const Request& request = request_at(place);
  if (request.active && request.op.kind == OpKind::receive) mark_inexact(request.op.comm);
  vacate(place);
  place = no_request;
}

}  // namespace

void add_request(Thread& thread, Word handle, const Op& op, bool persistent) {
  if (finished_at_once(handle)) {
    if (op.kind == OpKind::receive) note_arrival(op, abi.status_ignore);
    thread.completed += op.kind != OpKind::none;
    return;
  }
  Request entry{.op = op, .handle = handle, .active = !persistent, .persistent = persistent};
  if (op.kind == OpKind::receive) entry.op.order = ++posted;
  for (Request& near : std::span(home_of(handle), near_reach)) {
    if (!near.is_vacant()) continue;
    entry.plain = !persistent && op.kind != OpKind::none && !(op.kind == OpKind::receive && is_open(op));
    near = entry;
    return;
  }
  uint16_t place = vacant_requests % (max_requests + 1);
  if (place) {
    vacant_requests = chained_at(place).next;
  } else if (record->header.requests < max_requests) {
    place = ++record->header.requests;
  } else {
    return mark_inexact(op.comm);
  }
  chained_at(place) = entry;
  put_back(place);
}

bool finish_request(Word handle, Word status) {
  uint16_t place = claim(handle);
  const bool real = finish(place, status);
  if (is_listed(place)) put_back(place);
  return real;
}

void drop_claims() {
  const Guard guard;
  Scratch& scratch = local.scratch;
  for (size_t i = 0; i < scratch.claimed; ++i) free_request(scratch.claims[i]);
  scratch.claimed = 0;
}

void before_requests(Invocation& in) {
  const Call& call = in.call;
  Thread& thread = in.thread;
  Scratch& scratch = local.scratch;
  const Word array = in.arguments[call.requests];
  size_t count = !array ? 0 : call.request_count >= 0 ? std::max(in.integer(call.request_count), 0) : 1;
  if (count > scratch.capacity && !grow_scratch(count)) {
    give_up_proof();
    ++thread.completed;
    count = 0;
  }
  const bool waits = call.kind == Kind::complete || call.kind == Kind::test || call.kind == Kind::peek;
  const auto waiter = static_cast<uint16_t>(&thread - record->threads + 1);
  bool needs_status = false;
  const Guard guard;
  for (size_t i = 0; i < count; ++i) {
    const uint16_t place = scratch.claims[i] = claim(call.by_address ? handle_at(array, i) : as_handle(array));
    if (place == unlisted) thread.ops[0] = {OpKind::opaque, 0, nobody, any, -1};
    if (!is_listed(place)) continue;
    Request& request = request_at(place);
    request.claimed = 1;
    request.waiter = waits ? waiter : 0;
    needs_status |= request.cancelled || (request.op.kind == OpKind::receive && is_open(request.op));
    if (call.kind == Kind::cancel) {
      request.cancelled = request.active;
      request.plain = 0;
    }
    if (call.kind == Kind::start) {
      request.active = 1;
      request.op.order = ++posted;
      if (is_send(request.op.kind)) count_sent(request.op);
    }
  }
  scratch.claimed = count;
  quick_claimed = 0;
  if (needs_status && call.status >= 0 && in.arguments[call.status] == abi.status_ignore && !one_has_failed_already()) {
    in.arguments[call.status] = reinterpret_cast<Word>(scratch.statuses);
  }
  thread.wants_any = call.index >= 0 || call.done_count >= 0;
  thread.activity = call.kind == Kind::complete ? Activity::blocked : waits ? Activity::polled : Activity::idle;
}

void after_requests(Invocation& in, int result) {
  const Call& call = in.call;
  Thread& thread = in.thread;
  Scratch& scratch = local.scratch;
  if (result != 0) note_error(in.thread, result);
  uint64_t real = 0;
  const Guard guard;
  if (result != 0) {
    settle_after_error(in);
  } else if (call.kind == Kind::complete || call.kind == Kind::test) {
    real = finish_reported(in);
  } else if (call.kind == Kind::peek) {
    real = count_peeked(in);
  } else if (call.kind == Kind::request_free && scratch.claimed) {
    real = is_listed(scratch.claims[0]) && request_at(scratch.claims[0]).active &&
           is_send(request_at(scratch.claims[0]).op.kind);
    free_request(scratch.claims[0]);
  }
  for (size_t i = 0; i < scratch.claimed; ++i) {
    if (is_listed(scratch.claims[i])) put_back(scratch.claims[i]);
  }
  scratch.claimed = 0;
  thread.completed += real;
  if (thread.activity == Activity::polled && !real) {
    ++thread.polls;
  } else {
    thread.activity = Activity::idle;
  }
}

}  // namespace hangdog::recorder
