#include "agent/transfers.hpp"

#include <algorithm>

#include "model/calls.hpp"

namespace hangdog::agent {
namespace {

// Bytes a second. Less is keep-alives and metadata.
constexpr double least_transfer_rate = 5e6;
// An operation may pass its data on as well as take it in, and packets have headers.
constexpr uint64_t transfer_slack = 4;

uint64_t bytes_at_stake_in(const model::Part& part, Members& members) {
  uint64_t bytes = 0;
  for (const auto& entry : members.all()) {
    const Member& member = entry.second;
    if (member.identity.part != part || !member.recorder) continue;
    if (const auto state = member.recorder->state())
      bytes += model::bytes_to_send(*state, member.stat.resident) * transfer_slack;
  }
  return bytes;
}

}  // namespace

void Transfers::credit(Members& members, Equipment& equipment, model::Pulse& pulse) {
  if (!equipment.has_rdma()) return;
  std::map<model::Part, uint64_t> still;
  for (const model::PartPulse& part : pulse.parts) {
    if (!part.active && !part.part.world.empty()) still[part.part] = credited_[part.part];
  }
  credited_ = std::move(still);
  const auto before = std::exchange(counters_, credited_.empty() ? std::nullopt : equipment.rdma_bytes());
  const model::Seconds span = sys::now() - std::exchange(read_at_, sys::now());
  const uint64_t moved = before && counters_ ? probe::bytes_between(*before, *counters_) : 0;
  if (moved == 0 || moved < least_transfer_rate * span.count()) return;
  for (model::PartPulse& part : pulse.parts) {
    const auto credited = credited_.find(part.part);
    if (credited == credited_.end()) continue;
    const uint64_t at_stake = bytes_at_stake_in(part.part, members);
    const bool fits = credited->second + moved <= at_stake;
    // No remainder is kept: traffic that fitted it later would pass for the end of a stall, and lengthen the patience.
    credited->second = fits ? credited->second + moved : std::max(credited->second, at_stake);
    if (!fits) continue;
    part.credit(model::by_network);
  }
}

}  // namespace hangdog::agent
