// Operations match, or a message was sent, and yet nothing arrives.
#include <algorithm>
#include <map>
#include <set>

#include "judge/domain/backlog.hpp"
#include "judge/domain/causes.hpp"

namespace hangdog::judge::domain {
namespace {

Observation transport_between(const World& world, const RankSet& ranks) {
  std::set<std::string_view> hosts;
  for (const Rank rank : ranks.ids()) {
    if (hosts.size() < 2) hosts.insert(world[rank].host);
  }
  return {"transport-suspected", {{"between_nodes", hosts.size() > 1}}};
}

// A thread's sends and receives that all have their match, less the sends that their receivers have counted. A wait for
// several does not show which of them have completed, so all that is known is that one has not.
struct Exchange {
  Rank rank;
  std::vector<const Need*> needs;
  RankSet peers;
};

bool has_been_received(const World& world, Rank sender, const Need& need) {
  if (!is_send(need.op->kind)) return false;
  const Backlog backlog = Backlog::between(world, need.op->comm, sender, need.release);
  return backlog.exact() && !backlog.may_hold(need.op->tag);
}

std::vector<Exchange> stalled_exchanges(const Standstill& standstill) {
  std::vector<Exchange> exchanges;
  for (const Rank rank : standstill.stuck) {
    std::map<Node, std::vector<const Need*>> by_thread;
    for (const Need* need : standstill.needs_of(rank)) {
      if (need->blame == standstill.waits.wire && !is_collective(need->op->kind)) by_thread[need->from].push_back(need);
    }
    for (auto& [thread, needs] : by_thread) {
      // Where all have been, word of that is what was lost.
      const auto is_over = [&](const Need* need) { return has_been_received(standstill.world, rank, *need); };
      if (!std::ranges::all_of(needs, is_over)) std::erase_if(needs, is_over);
      std::vector<Rank> peers(needs.size());
      std::ranges::transform(needs, peers.begin(), &Need::release);
      exchanges.push_back({rank, std::move(needs), RankSet::of(std::move(peers))});
    }
  }
  return exchanges;
}

// Whether a broken way between the rank's node and one other would stall them all just as well.
bool one_way_explains(const World& world, const std::vector<Exchange>& exchanges, Rank rank) {
  std::map<std::string_view, size_t> stalled;
  for (const Exchange& exchange : exchanges) {
    const RankSet partners = exchange.rank == rank ? exchange.peers : RankSet{exchange.rank};
    std::set<std::string_view> hosts;
    for (const Rank partner : partners.ids()) hosts.insert(world[partner].host);
    for (const std::string_view host : hosts) ++stalled[host];
  }
  stalled.erase(world[rank].host);
  return std::ranges::any_of(stalled, [&](const auto& entry) { return entry.second == exchanges.size(); });
}

// The one rank that has a part in them all.
std::optional<Rank> common_end(const World& world, const std::vector<Exchange>& exchanges) {
  RankSet first = exchanges.front().peers;
  first.add(exchanges.front().rank);
  std::vector<Rank> ends = first.ids();
  for (const Exchange& exchange : exchanges) {
    std::erase_if(ends, [&](Rank rank) { return rank != exchange.rank && !exchange.peers.contains(rank); });
  }
  if (ends.size() != 1 || one_way_explains(world, exchanges, ends[0])) return std::nullopt;
  return ends[0];
}

void describe_loss(const World& world, const Exchange& exchange, model::Finding& finding) {
  const Rank rank = exchange.rank;
  if (exchange.peers.size() > 1)
    return finding.add({"one-of-several-lost", {{"rank", rank}, {"peers", exchange.peers}}});
  const Operation* op = exchange.needs.front()->op;
  const Rank peer = exchange.needs.front()->release;
  const bool sends = is_send(op->kind);
  const bool either_way = peer != rank && std::ranges::any_of(exchange.needs, [&](const Need* other) {
                            return is_send(other->op->kind) != sends;
                          });
  finding.add({"message-lost",
               {{"sender", sends ? rank : peer}, {"receiver", sends ? peer : rank}, {"either_way", either_way}}});
  finding.add(describe_wait(world, rank, op));
  if (world[rank].host != world[peer].host)
    finding.add({"hosts-of-ends",
                 {{"rank", rank}, {"host", world[rank].host}, {"peer", peer}, {"peer_host", world[peer].host}}});
}

model::Finding explain_stalled_exchanges(const World& world, const std::vector<Exchange>& exchanges) {
  model::Finding finding{.cause = model::Cause::network};
  std::vector<Rank> ends;
  for (const Exchange& exchange : exchanges) {
    ends.push_back(exchange.rank);
    for (const Need* need : exchange.needs) ends.push_back(need->release);
  }
  finding.culprits.ranks = RankSet::of(std::move(ends));
  describe_loss(world, *std::ranges::min_element(exchanges, {}, [](const Exchange& one) { return one.peers.size(); }),
                finding);
  finding.add(transport_between(world, finding.culprits.ranks));
  if (const auto common = common_end(world, exchanges)) {
    finding.observations.front() = {"messages-lost-at-one-rank", {{"rank", *common}}};
    finding.culprits.ranks = {*common};
  }
  return finding;
}

}  // namespace

std::optional<model::Finding> find_network(const Standstill& standstill) {
  if (!standstill.wire) return std::nullopt;
  const World& world = standstill.world;
  if (const auto exchanges = stalled_exchanges(standstill); !exchanges.empty())
    return explain_stalled_exchanges(world, exchanges);
  std::vector<Rank> gathered;
  for (const Rank rank : standstill.stuck) {
    for (const Need* need : standstill.needs_of(rank)) {
      if (need->blame == standstill.waits.wire) gathered.push_back(rank);
    }
  }
  model::Finding finding{.cause = model::Cause::network, .culprits = {.ranks = RankSet::of(gathered)}};
  finding.add({"matched-collective-stuck", {{"ranks", finding.culprits.ranks}, {"calls", calls_of(world, gathered)}}});
  finding.add({"counts-not-compared"});
  finding.add(transport_between(world, finding.culprits.ranks));
  return finding;
}

model::Finding explain_endless_finalize(const RankSet& waiting) {
  return {.cause = model::Cause::network,
          .observations = {{"finalize-does-not-end", {{"ranks", waiting}}}},
          .culprits = {.ranks = waiting}};
}

}  // namespace hangdog::judge::domain
