// Ranks wait for one another in a cycle, with sends or receives that can never match.
#include <algorithm>

#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

struct CycleCalls {
  size_t sends = 0;
  size_t receives = 0;
  size_t collectives = 0;
  size_t polls = 0;
};

CycleCalls count_calls(const Standstill& standstill, const std::vector<Rank>& ranks) {
  CycleCalls calls;
  for (const Rank rank : ranks) {
    const Operation* op = standstill.op_of(rank);
    const auto kind = op ? model::CallKind::other : model::kind_of_call(call_of(standstill.world[rank]));
    calls.sends += op ? is_send(op->kind) : kind == model::CallKind::send;
    calls.receives += op ? is_receive(op->kind) : kind == model::CallKind::receive;
    calls.collectives += standstill.is_in_collective(rank);
    calls.polls += really_polls(standstill.world[rank]);
  }
  return calls;
}

Observation describe_cycle(const World& world, const std::vector<Rank>& ranks, const CycleCalls& calls) {
  return {"wait-cycle",
          {{"ranks", RankSet::of(ranks)},
           {"calls", calls_of(world, ranks)},
           {"all_send", calls.sends == ranks.size()},
           {"all_receive", calls.receives == ranks.size()},
           {"all_poll", calls.polls == ranks.size()},
           {"some_poll", calls.polls > 0}}};
}

Observation shape_of_cycle(size_t ranks, const CycleCalls& calls) {
  if (calls.sends == ranks) return {"all-send-first"};
  if (calls.receives == ranks) return {"all-receive-first"};
  if (calls.collectives) return {"message-meets-collective"};
  return {"mixed-cycle"};
}

}  // namespace

std::optional<model::Finding> find_deadlock(const Standstill& standstill) {
  const World& world = standstill.world;
  std::vector<Rank> ranks;
  for (const auto& cycle : standstill.cycles) ranks.insert(ranks.end(), cycle.begin(), cycle.end());
  if (ranks.empty()) return std::nullopt;
  if (!std::ranges::is_sorted(ranks)) std::ranges::sort(ranks);
  const CycleCalls calls = count_calls(standstill, ranks);
  model::Finding finding{.cause = model::Cause::deadlock, .observations = {describe_cycle(world, ranks, calls)}};

  // From stacks alone, it is not known which of the ranks in a collective are on the cycle and which queue behind it.
  if (calls.collectives < ranks.size()) {
    std::erase_if(ranks, [&](Rank rank) { return !standstill.op_of(rank) && standstill.is_in_collective(rank); });
  }
  // One that waits for no rank in particular, as on a window, is all that holds up those in a collective.
  const auto is_in_collective = [&](Rank rank) { return standstill.is_in_collective(rank); };
  const auto names_no_partner = [&](Rank rank) {
    const Operation* op = standstill.op_of(rank);
    return (op == nullptr || op->kind == OperationKind::opaque) && !is_in_collective(rank);
  };
  if (const size_t count = std::ranges::count_if(ranks, names_no_partner);
      count > 0 && count < ranks.size() && count + std::ranges::count_if(ranks, is_in_collective) == ranks.size()) {
    std::erase_if(ranks, is_in_collective);
    finding.culprits.ranks = RankSet::of(ranks);
    finding.observations = {{"kept-from-collective",
                             {{"ranks", finding.culprits.ranks},
                              {"calls", calls_of(world, ranks)},
                              {"polls", really_polls(world[ranks[0]])},
                              {"window_lock", call_of(world[ranks[0]]).starts_with("MPI_Win_lock")},
                              {"others", RankSet::of(standstill.stuck).without(finding.culprits.ranks)}}}};
    return finding;
  }
  finding.culprits.ranks = RankSet::of(ranks);

  constexpr size_t most_shown = 3;
  for (size_t i = 0; i < std::min(ranks.size(), most_shown); ++i) {
    if (const Operation* op = standstill.op_of(ranks[i])) finding.add(describe_wait(world, ranks[i], op));
  }
  const bool explained = std::ranges::any_of(ranks, [&](Rank rank) {
    const Operation* op = standstill.op_of(rank);
    return op && note_near_miss(world, rank, *op, finding);
  });
  if (explained) return finding;
  if (const auto absence = find_lone_absence(standstill)) {
    finding.add({"alone-not-in-collective",
                 {{"rank", absence->rank}, {"call", absence->call}, {"others", absence->collective->inside.size()}}});
  } else {
    finding.add(shape_of_cycle(ranks.size(), calls));
  }
  return finding;
}

}  // namespace hangdog::judge::domain
