// One rank has skipped a collective and run on into an exchange. Its partner might as well have skipped the exchange
// and run on into the collective: the cycle is the same. So the records must show that this rank is the odd one out.
#include <algorithm>
#include <set>

#include "judge/domain/backlog.hpp"
#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

// Those to whom it has sent what they have not taken.
std::set<Rank> sent_ahead_to(const World& world, Rank rank) {
  std::set<Rank> peers;
  for (const Comm& comm : world[rank].now->comms) {
    for (const model::PeerTraffic& channel : comm.channels) {
      if (!is_rank(world, channel.peer)) continue;
      const Backlog backlog = Backlog::between(world, comm.id, rank, channel.peer);
      if (backlog.exact() && backlog.size() > 0) peers.insert(channel.peer);
    }
  }
  return peers;
}

uint64_t messages_sent(const RankView& view) {
  uint64_t count = 0;
  for (const Comm& comm : view.now->comms) {
    for (const model::PeerTraffic& channel : comm.channels) count += channel.sent.count;
  }
  return count;
}

// Either several partners would all have had to skip their part, or its one partner has come as far as the others.
bool is_odd_one_out(const Standstill& standstill, const CollectiveCall& collective, Rank rank) {
  const World& world = standstill.world;
  std::set<Rank> partners = sent_ahead_to(world, rank);
  if (partners.empty()) return false;
  bool receives = false;
  for (const Operation& op : world[rank].now->ops) {
    receives = receives || is_receive(op.kind);
    if (is_receive(op.kind) && op.waiter != 0 && is_rank(world, op.peer)) partners.insert(op.peer);
  }
  if (partners.size() > 1) return true;
  const Rank partner = *partners.begin();
  const uint64_t sent = messages_sent(world[partner]);
  return receives && sent > 0 && std::ranges::any_of(collective.inside, [&](Rank other) {
           return other != partner && messages_sent(world[other]) == sent;
         });
}

}  // namespace

std::optional<LoneAbsence> find_lone_absence(const Standstill& standstill) {
  for (const auto& cycle : standstill.cycles) {
    for (const Rank rank : cycle) {
      const CollectiveCall* collective = standstill.waits.collective_call_of(standstill.op_of(rank));
      if (!collective || collective->absent.size() != 1 || collective->inside.size() < 2) continue;
      const Rank absent = collective->absent[0];
      if (std::ranges::binary_search(cycle, absent) && !standstill.is_in_collective(absent))
        return LoneAbsence{absent, collective, call_of(standstill.world[rank])};
    }
  }
  return std::nullopt;
}

std::optional<model::Finding> find_skipped_collective(const Standstill& standstill) {
  const World& world = standstill.world;
  const auto absence = find_lone_absence(standstill);
  const Operation* op = absence ? standstill.op_of(absence->rank) : nullptr;
  if (!absence || !op || !is_odd_one_out(standstill, *absence->collective, absence->rank)) return std::nullopt;
  const RankSet waiting = RankSet::of(absence->collective->inside);
  model::Finding finding{.cause = model::Cause::collective_mismatch, .culprits = {.ranks = {absence->rank}}};
  if (note_near_miss(world, absence->rank, *op, finding)) return std::nullopt;
  finding.add({"collective-skipped",
               {{"most", Observation{"majority", {{"ranks", waiting}, {"count", waiting.size()}}}},
                {"call", absence->call},
                {"few", finding.culprits.ranks},
                {"other_call", call_of(world[absence->rank])},
                {"waiting", waiting.size()}}});
  finding.add({"ran-on-into-exchange", {{"rank", absence->rank}}});
  finding.add(describe_wait(world, absence->rank, op));
  return finding;
}

}  // namespace hangdog::judge::domain
