#include "agent/departures.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "sys/pidfd.hpp"

namespace hangdog::agent {

void Departures::add(const Member& member, const std::optional<probe::Stat>& zombie) {
  if (!member.heads_rank && !member.recorder) return;
  model::Departure departure{member.identity, member.pid, member.program};
  if (const auto status = zombie ? zombie->exit_status : sys::exit_status(member.exit_notice)) {
    if (WIFSIGNALED(*status)) departure.exit.signal = WTERMSIG(*status);
    if (WIFEXITED(*status)) departure.exit.code = WEXITSTATUS(*status);
  }
  if (departure.exit.signal) deaths_.push_back(departure);
  if (member.recorder) departure.mpi = member.recorder->state();
  departed_.push_back(std::move(departure));
}

void Departures::prune(const std::map<model::Pid, Member>& living) {
  // A world with no rank left here may go on elsewhere, so the latest of those are kept too.
  constexpr size_t kept_of_past_worlds = 1024;
  if (departed_.size() < 2 * kept_of_past_worlds) return;
  std::set<std::string> live;
  for (const auto& entry : living) live.insert(entry.second.identity.part.world);
  const auto old_end = departed_.end() - kept_of_past_worlds;
  departed_.erase(std::remove_if(departed_.begin(), old_end,
                                 [&](const auto& rank) { return !live.contains(rank.identity.part.world); }),
                  old_end);
}

}  // namespace hangdog::agent
