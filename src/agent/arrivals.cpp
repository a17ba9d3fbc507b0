#include "agent/arrivals.hpp"

#include <set>

namespace hangdog::agent {

void Arrivals::add(model::Pid pid, const std::string& step, model::Seconds age) {
  living_[pid] = {step, sys::now() - age};
}

void Arrivals::remove(model::Pid pid) {
  constexpr size_t most_ended = 16;
  auto entry = living_.extract(pid);
  if (entry.empty()) return;
  std::erase_if(ended_, [&](const Entry& other) { return other.step == entry.mapped().step; });
  ended_.push_back(std::move(entry.mapped()));
  if (ended_.size() > most_ended) ended_.pop_front();
}

std::vector<model::Arrival> Arrivals::list() const {
  std::vector<model::Arrival> arrivals;
  std::set<std::string> steps;
  const auto add_once = [&, now = sys::now()](const Entry& entry, bool lives) {
    if (entry.step.empty() || steps.insert(entry.step).second)
      arrivals.push_back({entry.step, now - entry.began, lives});
  };
  for (const auto& entry : living_) add_once(entry.second, true);
  for (const Entry& entry : ended_) add_once(entry, false);
  return arrivals;
}

}  // namespace hangdog::agent
