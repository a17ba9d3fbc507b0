#include "judge/domain/backlog.hpp"

#include <algorithm>
#include <cmath>

namespace hangdog::judge::domain {
namespace {

__extension__ using Wide = __int128;

// Beyond this, the sum of squares may have wrapped.
bool sums_are_whole(const model::MessageTally& sums) { return sums.tags < uint64_t{1} << 32 && sums.count < 1U << 30; }

const model::PeerTraffic& channel_to(const Comm& comm, Rank peer) {
  static const model::PeerTraffic unused;
  const auto found = std::ranges::lower_bound(comm.channels, peer, {}, &model::PeerTraffic::peer);
  return found != comm.channels.end() && found->peer == peer ? *found : unused;
}

}  // namespace

Backlog::Backlog(const model::MessageTally& sent, const model::MessageTally& received)
    : exact_(sent.count >= received.count) {
  if (exact_) sums_ = {sent.count - received.count, sent.tags - received.tags, sent.squares - received.squares};
  if (!sums_.count && sums_.tags) exact_ = false;
}

Backlog Backlog::between(const World& world, uint64_t comm, Rank sender, Rank receiver) {
  const Comm* from = comm_of(world[sender], comm);
  const Comm* to = comm_of(world[receiver], comm);
  if (!from || !to) return {};
  Backlog backlog(channel_to(*from, receiver).sent, channel_to(*to, sender).received);
  backlog.exact_ = backlog.exact_ && exact_comm_of(world[sender], comm) && exact_comm_of(world[receiver], comm);
  return backlog;
}

bool Backlog::may_hold(int32_t tag, uint64_t copies) const {
  if (copies > sums_.count) return false;
  if (tag == model::any_value || !sums_are_whole(sums_)) return true;
  // Take those messages out, and see whether any tags could give the sums that are left.
  const Wide count = sums_.count - copies;
  const Wide sum = sums_.tags - Wide{tag} * copies;
  const Wide squares = sums_.squares - Wide{tag} * tag * copies;
  if (sum < 0 || squares < 0) return false;
  return count == 0 ? sum == 0 && squares == 0 : count * squares >= sum * sum && squares <= sum * sum;
}

std::vector<int32_t> Backlog::tags() const {
  if (!sums_.count || !sums_are_whole(sums_)) return {};
  const auto mean = static_cast<int32_t>(sums_.tags / sums_.count);
  if (mean >= 0 && may_hold(mean, sums_.count)) return {mean};
  if (sums_.count != 2) return {};
  const Wide gap_squared = 2 * Wide{sums_.squares} - Wide{sums_.tags} * sums_.tags;
  if (gap_squared < 0) return {};
  const auto gap = static_cast<uint64_t>(std::llround(std::sqrt(static_cast<double>(gap_squared))));
  return {static_cast<int32_t>((sums_.tags - gap) / 2), static_cast<int32_t>((sums_.tags + gap) / 2)};
}

uint64_t Backlog::least(int32_t tag) const {
  const auto settled = tags();
  if (std::ranges::find(settled, tag) == settled.end()) return 0;
  return settled.size() == 1 ? sums_.count : 1;
}

}  // namespace hangdog::judge::domain
