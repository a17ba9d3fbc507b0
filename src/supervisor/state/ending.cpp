#include "supervisor/state/ending.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace hangdog::supervisor {

Ending::Ending(Observer& observer, judge::gate::Permit permit, Actions& actions) {
  const auto& targets = permit.targets();
  const auto question = [&](uint32_t number, const std::string& host) {
    const auto there = targets.find(host);
    return link::Confirm{number, permit.task(), there == targets.end() ? std::vector<model::Target>() : there->second};
  };
  if (std::ranges::all_of(targets, [&](const auto& entry) { return observer.agents.answers(entry.first); }))
    number_ = observer.ask_all(question, actions);
  permit_ = std::move(permit);
}

Ending Ending::of_leftovers(Observer& observer, Actions& actions) {
  Ending ending(observer.new_number());
  ending.signal(observer, actions);
  return ending;
}

std::optional<bool> Ending::signal_if_confirmed(Observer& observer, Actions& actions) {
  if (number_ == 0 || !permit_) return false;
  const auto agreed = observer.have_agreed();
  if (!agreed) return std::nullopt;
  if (!*agreed || !permit_->holds(observer.pacing.paces())) return false;
  signal(observer, actions);
  return true;
}

void Ending::signal(const Observer& observer, Actions& actions) {
  signalled_at_ = observer.clock();
  observer.agents.broadcast(link::End{number_, !permit_, observer.rules.progress_pattern, observer.rules.patience},
                            actions);
  for (const auto& host : observer.agents.answering()) states_[host];
}

void Ending::hear(const std::string& host, const link::Message& message) {
  const auto* ended = std::get_if<link::Ended>(&message);
  if (ended != nullptr && ended->number == number_) states_[host] = *ended;
  // A new agent knows nothing of it.
  if (std::holds_alternative<link::Hello>(message) && states_.contains(host)) states_[host].reset();
}

bool Ending::has_taken_effect(const Observer& observer) const {
  // Twice what an agent takes when it has to kill.
  constexpr model::Seconds limit{6};
  return signalled_at_ && (observer.clock() >= *signalled_at_ + limit || !awaits_a_word(observer));
}

bool Ending::awaits_a_word(const Observer& observer) const {
  // As long as a clean-up may be silent.
  constexpr model::Seconds limit{30};
  const auto has_told = [&](const auto& entry) { return entry.second || !observer.agents.answers(entry.first); };
  return signalled_at_ && observer.clock() < *signalled_at_ + limit && !std::ranges::all_of(states_, has_told);
}

bool Ending::is_cleaning_up(const Agents& agents) const {
  return std::ranges::any_of(states_, [&](const auto& entry) {
    return entry.second && entry.second->cleaning_up && agents.answers(entry.first);
  });
}

bool Ending::line_runs_on() const {
  return std::ranges::any_of(states_, [](const auto& entry) { return entry.second && entry.second->line_runs_on; });
}

void Ending::finish_off(Actions& actions) const {
  if (signalled_at_ && permit_) actions.emplace_back(KillCommand{});
}

Remains Ending::remains(const Agents& agents) const {
  Remains remains;
  std::set<std::string> unclear;
  for (const auto& node : agents.absent()) unclear.insert(node.host);
  for (const auto& [host, state] : states_) {
    if (!state || state->cleaning_up || !state->survivors.empty()) unclear.insert(host);
    for (const model::Pid pid : state ? state->survivors : std::vector<model::Pid>())
      remains.survivors.push_back(fmt::format("{} on {}", pid, host));
  }
  remains.unclear_hosts.assign(unclear.begin(), unclear.end());
  return remains;
}

}  // namespace hangdog::supervisor
