// Ranks wait for one that has died, exited or entered MPI_Finalize.
#include "judge/domain/backlog.hpp"
#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

bool is_from_anyone(const Operation& op) { return is_receive(op.kind) && op.peer == model::any_value; }

// Of those that a receive from anyone waits for, the only one whose message still lies there.
std::optional<Rank> sender_with_another_tag(const Standstill& standstill) {
  const Rank receiver = standstill.stuck.front();
  const Operation* op = standstill.op_of(receiver);
  if (!op || !is_from_anyone(*op)) return std::nullopt;
  std::vector<Rank> senders = standstill.departed;
  std::erase_if(senders, [&](Rank rank) {
    const Backlog backlog = Backlog::between(standstill.world, op->comm, rank, receiver);
    return !backlog.exact() || backlog.size() == 0 || backlog.may_hold(op->tag);
  });
  return only_if(senders.size() == 1, senders.empty() ? 0 : senders[0]);
}

}  // namespace

std::optional<model::Finding> find_rank_exited(const Standstill& standstill) {
  const World& world = standstill.world;
  if (standstill.departed.empty()) return std::nullopt;
  // A death explains more than the orderly end of those that did not need the dead rank.
  std::vector<Rank> ranks = standstill.departed;
  std::erase_if(ranks, [&](Rank rank) { return !has_died(world[rank]); });
  const bool died = !ranks.empty();
  const auto sender = died ? std::nullopt : sender_with_another_tag(standstill);
  const RankSet culprits = sender ? RankSet{*sender} : RankSet::of(died ? ranks : standstill.departed);

  model::Finding finding{.cause = model::Cause::rank_exited, .culprits = {.ranks = culprits}};
  finding.observations = describe_exits(world, culprits);
  finding.observations.insert(finding.observations.begin(), {"waits-for-departed",
                                                             {{"waiting", RankSet::of(standstill.stuck)},
                                                              {"calls", calls_of(world, standstill.stuck)},
                                                              {"departed", culprits},
                                                              {"died", died}}});
  bool has_near_miss = false;
  for (const Rank rank : standstill.stuck) {
    const Operation* op = standstill.op_of(rank);
    if (!op || is_collective(op->kind) || !(culprits.contains(op->peer) || (sender && is_from_anyone(*op)))) continue;
    finding.add(describe_wait(world, rank, op));
    Operation addressed = *op;
    if (is_from_anyone(*op)) addressed.peer = culprits.front();
    has_near_miss = note_near_miss(world, rank, addressed, finding);
    if (has_near_miss && !died) {
      finding.observations.insert(finding.observations.begin(),
                                  {"message-unmatched", {{"rank", rank}, {"peer", addressed.peer}}});
    }
    break;
  }
  if (died) {
    finding.add({"died-without-abort", {{"ranks", culprits}}});
  } else if (!has_near_miss) {
    finding.add({"finished-early", {{"ranks", culprits}}});
  }
  return finding;
}

model::Finding explain_exit_before_finalize(const World& world, const RankSet& waiting, const RankSet& dead) {
  model::Finding finding{.cause = model::Cause::rank_exited, .culprits = {.ranks = dead}};
  finding.add({"exit-before-finalize", {{"waiting", waiting}, {"dead", dead}}});
  for (Observation& exit : describe_exits(world, dead)) finding.add(std::move(exit));
  finding.add({"died-without-abort", {{"ranks", dead}}});
  return finding;
}

}  // namespace hangdog::judge::domain
