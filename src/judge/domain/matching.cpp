#include "judge/domain/matching.hpp"

#include <algorithm>

namespace hangdog::judge::domain {
namespace {

using model::any_value;

// Up to this many operations, searching a rank's list is quicker than indexing it.
constexpr size_t few_ops = 16;
// Every MPI buffers a few messages this small, so one that does not leave is held up by the transport.
constexpr int64_t always_buffered = 256;
constexpr uint64_t few_messages = 8;
// Some networks buffer one up to this size, so it may as well be waiting for its connection.
constexpr int64_t often_buffered = 1 << 16;
// No MPI in use buffers one this large.
constexpr int64_t never_buffered = 1 << 19;

}  // namespace

Match Matcher::match(Rank rank, const Operation& op) {
  // Where messages are not counted, all that is known is whether the peer waits in the other half.
  if (!world_[rank].flags.counts_messages && is_rank(world_, op.peer)) {
    const auto is_its_half = [&](const Operation& other) {
      return other.peer == rank && is_send(other.kind) != is_send(op.kind);
    };
    const model::RankRecord* peer = world_[op.peer].now;
    return {peer && std::ranges::any_of(peer->ops, is_its_half) ? Match::found : Match::lacking, op.peer, false};
  }
  return is_send(op.kind) ? match_send(rank, op) : match_receive(rank, op);
}

const Matcher::Posted& Matcher::posted(Rank rank) {
  const auto [entry, is_new] = posted_.try_emplace(rank);
  if (is_new) {
    for (const Operation& op : world_[rank].now->ops) {
      uint64_t& count = entry->second.counts[{op.comm, op.peer, op.tag}];
      entry->second.ahead.push_back(count);
      count += op.kind == OperationKind::receive;
    }
  }
  return entry->second;
}

uint64_t Matcher::receives_for(Rank receiver, Rank sender, const Operation& send) {
  if (!world_[receiver].now) return 0;
  const auto& ops = world_[receiver].now->ops;
  if (ops.size() <= few_ops) {
    return std::ranges::count_if(ops, [&](const Operation& op) {
      return op.kind == OperationKind::receive && op.comm == send.comm && (op.peer == sender || op.peer == any_value) &&
             (op.tag == send.tag || op.tag == any_value);
    });
  }
  const auto& counts = posted(receiver).counts;
  uint64_t total = 0;
  for (const Rank source : {sender, any_value}) {
    for (const int32_t tag : {send.tag, any_value}) {
      if (const auto found = counts.find({send.comm, source, tag}); found != counts.end()) total += found->second;
    }
  }
  return total;
}

Match Matcher::match_send(Rank rank, const Operation& op) {
  const Backlog backlog = Backlog::between(world_, op.comm, rank, op.peer);
  if (backlog.exact() && !backlog.may_hold(op.tag)) return {Match::found, op.peer, false};

  const auto& channels = comm_of(world_[rank], op.comm)->channels;
  const auto channel = std::ranges::lower_bound(channels, op.peer, {}, &model::PeerTraffic::peer);
  const uint64_t later = channel == channels.end() ? 0 : channel->sent.count - std::min(channel->sent.count, op.number);
  const uint64_t receives = receives_for(op.peer, rank, op);
  // The unreceived messages with its tag may all be later ones, or have a receive each.
  const bool surely_unreceived = backlog.least(op.tag) > later + receives;
  if (receives && !surely_unreceived) return {Match::found, op.peer, false};

  const bool standard = op.kind == OperationKind::send;
  if (standard && op.peer != rank && op.bytes >= 0 && op.bytes <= always_buffered && backlog.size() <= few_messages) {
    return {Match::found, op.peer, false};
  }
  const bool must_wait = surely_unreceived && (!standard || op.bytes > never_buffered);
  const bool may_be_connecting = standard && op.bytes <= often_buffered && world_[rank].host != world_[op.peer].host;
  return {must_wait ? Match::lacking : Match::unneeded, op.peer, backlog.exact() && !may_be_connecting};
}

const Matcher::Traffic& Matcher::traffic(const Comm& comm) {
  const auto [entry, is_new] = traffic_.try_emplace(comm.id);
  Traffic& traffic = entry->second;
  if (!is_new) return traffic;
  for_each_member(world_, comm, [&](Rank sender) {
    traffic.exact = traffic.exact && exact_comm_of(world_[sender], comm.id);
    const Comm* own = comm_of(world_[sender], comm.id);
    if (!own) return;
    for (const auto& channel : own->channels) {
      if (!channel.sent.count || !is_rank(world_, channel.peer)) continue;
      const Backlog backlog = Backlog::between(world_, comm.id, sender, channel.peer);
      traffic.exact = traffic.exact && backlog.exact();
      if (backlog.size()) traffic.to[channel.peer].emplace_back(sender, backlog);
    }
  });
  return traffic;
}

Match Matcher::match_receive(Rank rank, const Operation& op) {
  const auto& ops = world_[rank].now->ops;
  const auto is_rival = [&](const Operation& other) {
    return other.kind == OperationKind::receive && other.comm == op.comm && other.peer == op.peer &&
           other.tag == op.tag;
  };
  const uint64_t wanted =
      1 + (ops.size() <= few_ops ? std::count_if(ops.data(), &op, is_rival) : posted(rank).ahead[&op - ops.data()]);
  if (op.peer != any_value) {
    const Backlog backlog = Backlog::between(world_, op.comm, op.peer, rank);
    return {backlog.may_hold(op.tag, wanted) ? Match::found : Match::lacking, op.peer, backlog.exact()};
  }
  const Traffic& all = traffic(*comm_of(world_[rank], op.comm));
  if (const auto incoming = all.to.find(rank); incoming != all.to.end()) {
    uint64_t available = 0;
    for (const auto& [sender, backlog] : incoming->second) {
      for (uint64_t copies = 1; backlog.may_hold(op.tag, copies); ++copies) {
        if (++available == wanted) return {Match::found, sender, false};
      }
    }
  }
  return {Match::lacking, any_value, all.exact};
}

}  // namespace hangdog::judge::domain
