#include "recorder/quick.hpp"

#include <utility>

namespace hangdog::recorder {

void drop_quick_claims(Word handles) {
  if (threaded.load(std::memory_order_relaxed) || calls[local.thread->call % call_count].requests < 0) return;
  const uint32_t claimed = std::exchange(quick_claimed, 0);
  for (uint32_t i = 0; i < claimed; ++i) {
    Request* request = quick_claims[i];
    if (!request) continue;
    mark_inexact(request->op.comm);
    request->claimed = 0;
    if (!handles || handle_at(handles, i) == abi.request_null) request->active = request->plain = 0;
  }
}

[[gnu::noinline]] int end_quick_call_badly(int result, Word handles) {
  if (!local.frame) return result;  // abandoned
  note_error(*local.thread, result);
  drop_quick_claims(handles);
  local.frame = 0;
  return result;
}

[[gnu::noinline]] void add_request_slowly(Word handle, const Op& op) { add_request(*local.thread, handle, op, false); }

[[gnu::noinline]] void count_received_slowly(const Op& op) { count_received(op.comm, op.peer, op.tag); }

// For a wildcard receive, or where the same handle stood twice in an array, for two requests.
[[gnu::noinline]] bool finish_slowly(const Request& request, Word status) {
  return finish_request(request.handle, status);
}

}  // namespace hangdog::recorder
