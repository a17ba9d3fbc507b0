// The ranks that have ended on this node, and how.
#pragma once

#include <map>
#include <utility>

#include "agent/member.hpp"

namespace hangdog::agent {

class Departures {
 public:
  // Keeps it only if it was a rank. `zombie` is its stat, if its parent has yet to collect it.
  void add(const Member& member, const std::optional<probe::Stat>& zombie);
  // Forgets old ones, of worlds in which none of the `living` is.
  void prune(const std::map<model::Pid, Member>& living);

  const std::vector<model::Departure>& all() const { return departed_; }
  // Those by a signal, since the last call.
  std::vector<model::Departure> take_deaths() { return std::exchange(deaths_, {}); }

 private:
  std::vector<model::Departure> departed_;
  std::vector<model::Departure> deaths_;
};

}  // namespace hangdog::agent
