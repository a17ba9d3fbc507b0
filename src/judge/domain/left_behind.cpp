// Recovery from failed ranks (ULFM) that went wrong: ranks declared dead while alive, and survivors that never joined.
#include <algorithm>
#include <numeric>

#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

// A rank can be seen alive, die and be declared dead within one look, so only the earlier look's verdicts count.
const RankSet* accusations_of(const RankView& view) {
  const auto* state = view.before ? view.before : view.now;
  return state && !state->declared_dead.empty() ? &state->declared_dead : nullptr;
}

// A rank that hears of its own death aborts inside MPI. One that really fails dies elsewhere, or of another signal.
bool has_aborted(const RankView& view) {
  constexpr int32_t abort_signal = 6;
  if (!view.now || !view.now->pulse.blocked) return false;
  if (view.exit.signal) return *view.exit.signal == abort_signal;
  return view.exit.code ? *view.exit.code != 0 : model::kind_of_call(call_of(view)) == model::CallKind::recovery;
}

void add_failure_facts(const World& world, const RankSet& dead, model::Finding& finding) {
  if (!dead.empty()) finding.add({"really-dead", {{"ranks", dead}, {"exits", describe_exits(world, dead)}}});
  const auto known = std::ranges::find_if(world, [](const RankView& view) { return view.now; });
  if (known != world.end())
    finding.add({"failure-detector", {{"library", known->now->library}, {"settings", known->now->detector_settings}}});
}

Observation describe_outcast(const World& world, Rank rank) {
  const RankView& view = world[rank];
  const RankSet* accused = accusations_of(view);
  return {"declared-dead-but-alive",
          {{"rank", rank},
           {"host", view.host},
           {"call", only_if(is_in_call(view), call_of(view))},
           {"goes_on_alone", accused && accused->size() + 1 == world.size()}}};
}

}  // namespace

Failures find_failures(const World& world) {
  const auto size = static_cast<Rank>(world.size());
  std::vector<int32_t> alive_before(size + 1);
  for (Rank rank = 0; rank < size; ++rank) alive_before[rank + 1] = alive_before[rank] + is_alive(world[rank]);
  const int32_t alive = alive_before[size];

  // A rank that is cut off declares the others dead in turn. The larger side is believed.
  std::vector<int32_t> votes(size + 1);
  std::vector<bool> strayed(size);
  for (Rank rank = 0; rank < size; ++rank) {
    const RankSet* accused = accusations_of(world[rank]);
    if (!accused || accused->front() < 0 || accused->ranges.back().second >= size || has_died(world[rank])) continue;
    int32_t living = 0;
    bool accuses_first = false;
    for (const auto& [first, last] : accused->ranges) {
      living += alive_before[last + 1] - alive_before[first];
      accuses_first |= alive_before[first] == 0 && alive_before[last + 1] > 0;
    }
    strayed[rank] = is_alive(world[rank]) && (2 * living > alive || (2 * living == alive && accuses_first));
    if (strayed[rank]) continue;
    for (const auto& [first, last] : accused->ranges) {
      ++votes[first];
      --votes[last + 1];
    }
  }
  std::partial_sum(votes.begin(), votes.end(), votes.begin());

  Failures failures;
  for (Rank rank = 0; rank < size; ++rank) {
    const RankView& view = world[rank];
    const bool finished = view.flags.finalizes && view.now && view.now->pulse.phase == model::RankPhase::finalized;
    if (has_died(view)) {
      (votes[rank] && has_aborted(view) ? failures.aborted : failures.dead).add(rank);
    } else if (is_alive(view) && !finished && (votes[rank] || strayed[rank])) {
      failures.left_behind.add(rank);
    }
  }
  return failures;
}

std::optional<model::Finding> find_left_behind(const World& world, const Failures& failures) {
  if (failures.left_behind.empty() && failures.aborted.empty()) return std::nullopt;
  model::Finding finding{.cause = model::Cause::left_behind, .culprits = {.ranks = failures.left_behind}};
  finding.culprits.ranks.add(failures.aborted);
  finding.add({"left-out-of-recovery", {{"alive", failures.left_behind}, {"aborted", failures.aborted}}});
  if (!failures.left_behind.empty()) finding.add(describe_outcast(world, failures.left_behind.front()));
  if (!failures.aborted.empty()) finding.add({"declared-dead-then-aborted", {{"ranks", failures.aborted}}});
  add_failure_facts(world, failures.dead, finding);
  return finding;
}

std::optional<model::Finding> find_unjoined_recovery(const Standstill& standstill) {
  const World& world = standstill.world;
  for (const auto& [key, collective] : standstill.waits.collectives) {
    if (collective.kind != OperationKind::recovery || collective.inside.empty()) continue;
    if (!standstill.outcome.stuck[collective.inside.front()]) continue;
    std::vector<Rank> absent = collective.absent;
    std::erase_if(absent, [&](Rank rank) { return has_departed(world[rank]); });
    const RankSet dead = ranks_where(world, has_died);
    if (absent.empty() || dead.empty()) continue;

    const bool in_another = std::ranges::all_of(absent, [&](Rank rank) { return standstill.is_in_collective(rank); });
    model::Finding finding{.cause = in_another ? model::Cause::collective_mismatch : model::Cause::deadlock,
                           .culprits = {.ranks = RankSet::of(absent)}};
    finding.add({"recovery-not-joined",
                 {{"ranks", RankSet::of(collective.inside)},
                  {"calls", calls_of(world, collective.inside)},
                  {"absent", finding.culprits.ranks}}});
    finding.add(describe_wait(world, absent.front(), standstill.op_of(absent.front())));
    const bool revoked = std::ranges::any_of(
        collective.inside, [&, id = collective.comm->id](Rank rank) { return comm_of(world[rank], id)->revoked; });
    if (!revoked) finding.add({"not-revoked"});
    add_failure_facts(world, dead, finding);

    return finding;
  }
  return std::nullopt;
}

}  // namespace hangdog::judge::domain
