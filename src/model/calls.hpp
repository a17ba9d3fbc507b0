// The calls of all runtimes through which ranks talk, by what they need of other ranks.
#pragma once

#include <string_view>

#include "model/domain.hpp"

namespace hangdog::model {

enum class CallKind {
  other,
  collective,
  neighbourhood,  // a collective that needs only some members
  from_root,      // one that needs only its root
  recovery,       // one among the survivors of a failure
  send,           // which needs a receive, and does nothing else
  receive,
  poll,
  poll_for_all,  // succeeds only when all its operations have finished
  connect,       // needs a process beyond its world
  finalize,
};

inline constexpr std::string_view unnamed_collective = "a collective";

CallKind kind_of_call(std::string_view call);
bool moves_no_data(std::string_view call);
// The most that a rank's pending operations could have to send.
uint64_t bytes_to_send(const RankRecord& state, uint64_t resident);
// Bytes. Anything smaller is over at once, however MPI moves it.
inline constexpr int64_t large_transfer = 1 << 20;
// Such a call lasts for as long as the launcher, or a daemon of its that is out of view, is held up.
bool launcher_has_a_part_in(std::string_view call);

inline bool is_collective_call(std::string_view call) {
  const CallKind kind = kind_of_call(call);
  return (kind >= CallKind::collective && kind <= CallKind::recovery) || kind == CallKind::connect;
}

inline bool is_poll_call(std::string_view call) {
  const CallKind kind = kind_of_call(call);
  return kind == CallKind::poll || kind == CallKind::poll_for_all;
}

}  // namespace hangdog::model
