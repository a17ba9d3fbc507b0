// Operations match, or a message was sent, and yet nothing arrives.
#include <algorithm>
#include <set>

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

// `ends` has two ranks for each lost message. Nothing tells the two ends of one pair apart, nor those of one way
// between two nodes.
std::optional<Rank> common_end(const World& world, const std::vector<Rank>& ends) {
  const auto is_in_all = [&](Rank rank) {
    for (size_t i = 0; i < ends.size(); i += 2) {
      if (ends[i] != rank && ends[i + 1] != rank) return false;
    }
    return true;
  };
  if (ends.empty() || is_in_all(ends[0]) == is_in_all(ends[1])) return std::nullopt;
  const auto [common, peer] = is_in_all(ends[0]) ? std::pair(ends[0], ends[1]) : std::pair(ends[1], ends[0]);
  std::set<std::string_view> hosts_of_peers;
  for (const Rank rank : ends) {
    if (rank != common) hosts_of_peers.insert(world[rank].host);
  }
  return hosts_of_peers.size() == 1 && world[peer].host != world[common].host ? std::nullopt : std::optional(common);
}

}  // namespace

std::optional<model::Finding> find_network(const Standstill& standstill) {
  if (!standstill.wire) return std::nullopt;
  const World& world = standstill.world;
  model::Finding finding{.cause = model::Cause::network};
  std::vector<Rank> ends;
  std::vector<Rank> gathered;
  for (const Rank rank : standstill.stuck) {
    for (const Need* need : standstill.needs_of(rank)) {
      if (need->blame != standstill.waits.wire) continue;
      if (is_collective(need->op->kind)) {
        gathered.push_back(rank);
        continue;
      }
      const Rank peer = need->release;
      if (ends.empty()) {
        const bool sends = is_send(need->op->kind);
        // A wait for several requests does not show which of them have completed.
        const auto goes_the_other_way = [&](const Need* other) {
          return other->blame == standstill.waits.wire && !is_collective(other->op->kind) && other->release == peer &&
                 is_send(other->op->kind) != sends;
        };
        const bool either_way = std::ranges::any_of(standstill.needs_of(rank), goes_the_other_way);
        finding.add({"message-lost",
                     {{"sender", sends ? rank : peer}, {"receiver", sends ? peer : rank}, {"either_way", either_way}}});
        finding.add(describe_wait(world, rank, need->op));
        if (world[rank].host != world[peer].host)
          finding.add({"hosts-of-ends",
                       {{"rank", rank}, {"host", world[rank].host}, {"peer", peer}, {"peer_host", world[peer].host}}});
      }
      ends.insert(ends.end(), {rank, peer});
    }
  }
  const std::optional<Rank> common = common_end(world, ends);
  if (ends.empty()) {
    finding.add({"matched-collective-stuck", {{"ranks", RankSet::of(gathered)}, {"calls", calls_of(world, gathered)}}});
    finding.add({"counts-not-compared"});
    ends = std::move(gathered);
  }
  finding.culprits.ranks = RankSet::of(std::move(ends));
  finding.add(transport_between(world, finding.culprits.ranks));
  if (common) {
    finding.observations.front() = {"messages-lost-at-one-rank",
                                    {{"rank", *common}, {"peers", finding.culprits.ranks.without({*common})}}};
    finding.culprits.ranks = {*common};
  }
  return finding;
}

model::Finding explain_endless_finalize(const RankSet& waiting) {
  return {.cause = model::Cause::network,
          .observations = {{"finalize-does-not-end", {{"ranks", waiting}}}},
          .culprits = {.ranks = waiting}};
}

}  // namespace hangdog::judge::domain
