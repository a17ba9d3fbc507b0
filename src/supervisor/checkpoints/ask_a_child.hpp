// Has a child process work out a value, for work that can block on a dead mount.
#pragma once

#include "model/wire.hpp"
#include "sys/deadline.hpp"

namespace hangdog::supervisor {

// Nothing if it was late.
template <typename Work>
auto ask_a_child(model::Seconds limit, Work work) -> std::optional<decltype(work())> {
  const auto bytes = sys::in_child(limit, [&] {
    model::wire::Writer writer;
    writer.put(work());
    return writer.bytes;
  });
  if (!bytes) return std::nullopt;
  decltype(work()) answer;
  model::wire::Reader(*bytes).get(answer);
  return answer;
}

}  // namespace hangdog::supervisor
