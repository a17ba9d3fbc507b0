// Puts events in order of cause and effect.
#pragma once

#include <optional>
#include <vector>

#include "logs/event.hpp"

namespace hangdog::logs {

struct Sequence {
  std::optional<Event> first;         // with what other messages about the same failure add to it
  std::vector<model::Quote> sources;  // those other messages
  std::optional<Event> ending;        // from outside the job
  std::vector<Event> later;           // the other failures, and the cleaning up
  bool across_files = false;          // no one file shows that the first came first
  bool is_retold = false;             // some other message tells of the first one's process
};

Sequence put_in_sequence(const std::vector<Event>& events);

}  // namespace hangdog::logs
