#include "judge/mpi/matching.hpp"

#include <algorithm>

namespace hangdog::judge::mpi {
namespace {

using model::mpi_any;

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

Match Matcher::match(Rank rank, const MpiOp& op) {
  return is_send(op.kind) ? match_send(rank, op) : match_receive(rank, op);
}

const Matcher::Posted& Matcher::posted(Rank rank) {
  const auto [entry, is_new] = posted_.try_emplace(rank);
  if (is_new) {
    for (const MpiOp& op : world_[rank].now->ops) {
      uint64_t& count = entry->second.counts[{op.comm, op.peer, op.tag}];
      entry->second.ahead.push_back(count);
      count += op.kind == MpiOpKind::receive;
    }
  }
  return entry->second;
}

uint64_t Matcher::receives_for(Rank receiver, Rank sender, const MpiOp& send) {
  if (!world_[receiver].now) return 0;
  const auto& ops = world_[receiver].now->ops;
  if (ops.size() <= few_ops) {
    return std::ranges::count_if(ops, [&](const MpiOp& op) {
      return op.kind == MpiOpKind::receive && op.comm == send.comm && (op.peer == sender || op.peer == mpi_any) &&
             (op.tag == send.tag || op.tag == mpi_any);
    });
  }
  const auto& counts = posted(receiver).counts;
  uint64_t total = 0;
  for (const Rank source : {sender, mpi_any}) {
    for (const int32_t tag : {send.tag, mpi_any}) {
      if (const auto found = counts.find({send.comm, source, tag}); found != counts.end()) total += found->second;
    }
  }
  return total;
}

Match Matcher::match_send(Rank rank, const MpiOp& op) {
  const Backlog backlog = Backlog::between(world_, op.comm, rank, op.peer);
  if (backlog.exact() && !backlog.may_hold(op.tag)) return {Match::found, op.peer, false};

  const auto& channels = comm_of(world_[rank], op.comm)->channels;
  const auto channel = std::ranges::lower_bound(channels, op.peer, {}, &model::MpiChannel::peer);
  const uint64_t later = channel == channels.end() ? 0 : channel->sent.count - std::min(channel->sent.count, op.number);
  const uint64_t receives = receives_for(op.peer, rank, op);
  // The unreceived messages with its tag may all be later ones, or have a receive each.
  const bool surely_unreceived = backlog.least(op.tag) > later + receives;
  if (receives && !surely_unreceived) return {Match::found, op.peer, false};

  const bool standard = op.kind == MpiOpKind::send;
  if (standard && op.peer != rank && op.bytes >= 0 && op.bytes <= always_buffered && backlog.size() <= few_messages) {
    return {Match::found, op.peer, false};
  }
  const bool must_wait = surely_unreceived && (!standard || op.bytes > never_buffered);
  const bool may_be_connecting = standard && op.bytes <= often_buffered && world_[rank].host != world_[op.peer].host;
  return {must_wait ? Match::lacking : Match::unneeded, op.peer, backlog.exact() && !may_be_connecting};
}

const Matcher::Traffic& Matcher::traffic(const MpiComm& comm) {
  const auto [entry, is_new] = traffic_.try_emplace(comm.id);
  Traffic& traffic = entry->second;
  if (!is_new) return traffic;
  for_each_member(world_, comm, [&](Rank sender) {
    traffic.exact = traffic.exact && exact_comm_of(world_[sender], comm.id);
    const MpiComm* own = comm_of(world_[sender], comm.id);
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

Match Matcher::match_receive(Rank rank, const MpiOp& op) {
  const auto& ops = world_[rank].now->ops;
  const auto is_rival = [&](const MpiOp& other) {
    return other.kind == MpiOpKind::receive && other.comm == op.comm && other.peer == op.peer && other.tag == op.tag;
  };
  const uint64_t wanted =
      1 + (ops.size() <= few_ops ? std::count_if(ops.data(), &op, is_rival) : posted(rank).ahead[&op - ops.data()]);
  if (op.peer != mpi_any) {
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
  return {Match::lacking, mpi_any, all.exact};
}

}  // namespace hangdog::judge::mpi
