// A job that has slowed down is profiled, and told of once if something holds it back. It is never ended for that.
#include <algorithm>

#include "supervisor/state/transitions.hpp"

namespace hangdog::supervisor {
namespace {

// Enough samples for a share to within a tenth, and as many as `why` takes.
constexpr model::Seconds shortest_profile{3};
constexpr model::Seconds longest_profile{10};

}  // namespace

std::optional<Next> mind_the_tempo(const Turn& turn) {
  Attempt& attempt = turn.attempt;
  Observer& observer = turn.observer;
  if (attempt.profile_ends) {
    if (observer.clock() < *attempt.profile_ends) return std::nullopt;
    attempt.profile_ends.reset();
    observer.begin_light_look({}, glance, turn.actions);
    return Next{LookingLightly{{""}, {}, {""}, true}};
  }
  if (attempt.told_of_a_slowdown || !attempt.episodes.empty() || observer.clock() < attempt.next_profile ||
      !observer.tempo.fell_to())
    return std::nullopt;
  observer.agents.broadcast(link::StartProfile{}, turn.actions);
  attempt.profile_ends = observer.clock() + std::clamp(observer.rules.patience, shortest_profile, longest_profile);
  // A job may simply have come to a slower part of its work.
  constexpr int most_doublings = 10;
  attempt.next_profile =
      *attempt.profile_ends + observer.rules.patience * (1 << std::min(attempt.profiles++, most_doublings));
  return std::nullopt;
}

void tell_of_slowdown(const Turn& turn, Judged judged) {
  model::Verdict& verdict = judged.judgement.verdict;
  if (!verdict.held_back || !judged.evidence.rate_fell_to || !turn.attempt.episodes.empty() ||
      std::exchange(turn.attempt.told_of_a_slowdown, true))
    return;
  turn.note_progress();
  turn.act(SaveReport{std::move(judged.evidence), std::move(verdict), Deed::left_job});
  turn.act(Notify{});
  turn.act(PrintSlowdown{});
}

}  // namespace hangdog::supervisor
