#include "supervisor/ending.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace hangdog::supervisor {

Ending::Ending(Observer& observer, Fleet& fleet, const model::Rules& rules)
    : observer_(observer), fleet_(fleet), rules_(rules) {
  observer_.listener = [this](const std::string& host, const link::Message& message) {
    const auto* ended = std::get_if<link::Ended>(&message);
    if (ended != nullptr && ended->number == number_) states_[host] = *ended;
    // A new agent knows nothing of it.
    if (std::holds_alternative<link::Hello>(message) && states_.contains(host)) states_[host].reset();
  };
}

bool Ending::begin(const judge::gate::Permit& permit) {
  const auto& targets = permit.targets();
  if (!std::ranges::all_of(targets, [this](const auto& entry) { return fleet_.answers(entry.first); })) return false;
  const auto number = observer_.ask_all([&](uint32_t request, const std::string& host) {
    const auto there = targets.find(host);
    return link::Confirm{request, permit.task(), there == targets.end() ? std::vector<model::Target>() : there->second};
  });
  if (!number || !permit.holds(observer_.pacing.paces())) return false;
  signal(*number, false);
  return true;
}

void Ending::begin_on_leftovers() { signal(observer_.new_number(), true); }

void Ending::signal(uint32_t number, bool leftovers) {
  number_ = number;
  for (const auto& host : fleet_.broadcast(link::End{number, leftovers, rules_.progress_pattern, rules_.patience}))
    states_[host];
}

void Ending::await_signalled() {
  // Twice what an agent takes when it has to kill.
  constexpr model::Seconds limit{6};
  const auto has_told = [this](const auto& entry) { return entry.second || !fleet_.answers(entry.first); };
  observer_.wait_until([&] { return std::ranges::all_of(states_, has_told); }, limit);
}

bool Ending::is_cleaning_up() const {
  return std::ranges::any_of(states_, [this](const auto& entry) {
    return entry.second && entry.second->cleaning_up && fleet_.answers(entry.first);
  });
}

bool Ending::line_runs_on() const {
  return std::ranges::any_of(states_, [](const auto& entry) { return entry.second && entry.second->line_runs_on; });
}

void Ending::finish_off(sys::Children& children, pid_t command) const {
  if (number_ != 0 && !children.status(command)) children.dismiss(command, SIGKILL);
}

Remains Ending::remains() const {
  Remains remains;
  std::set<std::string> unclear;
  for (const auto& node : fleet_.absent()) unclear.insert(node.host);
  for (const auto& [host, state] : states_) {
    if (!state || state->cleaning_up || !state->survivors.empty()) unclear.insert(host);
    for (const model::Pid pid : state ? state->survivors : std::vector<model::Pid>())
      remains.survivors.push_back(fmt::format("{} on {}", pid, host));
  }
  remains.unclear_hosts.assign(unclear.begin(), unclear.end());
  return remains;
}

}  // namespace hangdog::supervisor
