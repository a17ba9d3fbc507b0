#include "logs/first_death.hpp"

#include "logs/matcher.hpp"
#include "logs/sequence.hpp"

namespace hangdog::logs {

std::optional<Death> first_death(std::string_view end_of_output) {
  Matcher matcher("");
  LineCutter cutter([&](const Line& line) { matcher.read(line); });
  cutter.feed(end_of_output);
  cutter.finish();
  std::vector<Event> events = matcher.finish();
  // What a program says before it dies does not change how it died.
  std::erase_if(events, [](const Event& event) {
    return !event.signal && !is_ending(event.kind) && event.kind != Kind::abort && event.kind != Kind::mpi_error &&
           event.kind != Kind::exit;
  });
  const auto first = put_in_sequence(events).first;
  if (!first || !first->signal) return std::nullopt;
  Death death{.pid = first->pid, .signal = *first->signal};
  if (!first->ranks.empty()) death.rank = first->ranks.front();
  if (!first->hosts.empty()) death.host = first->hosts.front();
  return death;
}

}  // namespace hangdog::logs
