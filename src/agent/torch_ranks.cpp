#include "agent/torch_ranks.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "model/runtimes.hpp"
#include "sys/pidfd.hpp"

namespace hangdog::agent {
namespace {

// It holds up a pulse for no longer, and a search that takes longer goes on meanwhile.
constexpr model::Seconds opening_limit{0.25};

Member* parent_among(const Member& member, std::map<model::Pid, Member>& members) {
  const auto parent = members.find(member.stat.parent);
  return parent == members.end() ? nullptr : &parent->second;
}

// Of its nearest ancestor that gave one up.
std::string former_world_above(const Member& member, std::map<model::Pid, Member>& members) {
  for (const Member* above = &member; above != nullptr; above = parent_among(*above, members)) {
    if (!above->former_world.empty()) return above->former_world;
  }
  return "";
}

}  // namespace

void give_up_rank(Member& member, std::map<model::Pid, Member>& members) {
  const model::Identity held = member.identity;
  const auto shares_it = [&](const Member& other) {
    return other.identity.part == held.part && other.identity.rank == held.rank;
  };
  if (held.rank < 0) return;
  // A rank of MPI that starts such a world is still one.
  const bool stays_a_rank =
      std::ranges::any_of(members, [&](const auto& entry) { return shares_it(entry.second) && entry.second.recorder; });
  for (auto& [pid, other] : members) {
    if (!shares_it(other) || (stays_a_rank && &other != &member)) continue;
    other.identity = {.part = {held.part.task}, .launcher = other.identity.launcher};
    other.former_world = held.part.world;
    other.heads_rank = false;
  }
}

void TorchRanks::open(Member& member, Search& search) {
  // A new thread takes its name a moment after it starts.
  constexpr int tries_after_a_change = 2;
  if (std::exchange(search.threads, member.stat.threads) != member.stat.threads) search.tries = tries_after_a_change;
  if (search.tries == 0) return;
  --search.tries;
  const probe::torch::Backends backends = probe::torch::find_backends(member.pid);
  if (backends == (member.torch ? member.torch->backends() : probe::torch::Backends{})) return;
  member.torch.reset();
  member.has_torchs_rank = false;
  if (backends == probe::torch::Backends{}) return;
  member.torch = sys::within(opening_limit, [pid = member.pid, backends, symbols = symbols_] {
                   return probe::torch::Process::open(pid, backends, *symbols);
                 }).value_or(std::nullopt);
  if (!member.torch) ++search.tries;
}

void TorchRanks::assign(Member& member, probe::torch::Membership own, Members& members) {
  auto& all = members.all();
  member.has_torchs_rank = true;
  const model::Identity before = member.identity;
  if (own.size == 1 || member.recorder || (own.rank == before.rank && own.size == before.world_size)) return;
  // Ranks have in common the launch that they stem from, or else their parent. Lightning's first starts the others.
  const Member* parent = parent_among(member, all);
  std::string origin = former_world_above(member, all);
  if (origin.empty()) origin = before.rank >= 0 ? before.part.world : fmt::format("{}:{}", host_, member.stat.parent);
  const bool under_a_rank = parent != nullptr && parent->torch && parent->identity.world_size == own.size;
  const model::Identity identity{
      {before.part.task, under_a_rank ? parent->identity.part.world : fmt::format("torch:{}:{}", origin, own.size)},
      own.rank,
      own.size};
  if (!under_a_rank) give_up_rank(member, all);
  for (auto& [pid, other] : all) {
    const Member* above = &other;
    while (above != nullptr && above != &member && !above->torch) above = parent_among(*above, all);
    if (above == &member) other.identity = identity;
  }
  member.heads_rank = true;
  if (!member.exit_notice) member.exit_notice = sys::open_pidfd(member.pid);
}

void TorchRanks::find(Members& members) {
  std::erase_if(searches_, [&](const auto& entry) { return members.find(entry.first) == nullptr; });
  std::vector<Member*> unassigned;
  for (auto& [pid, member] : members.all()) {
    // A worker has a copy of its rank's groups.
    const Member* parent = parent_among(member, members.all());
    const bool is_a_worker = member.stat.forked && parent != nullptr && parent->has_torchs_rank && !member.torch;
    if ((member.stat.threads > 1 || member.torch) && model::runs_python(*member.command) && !is_a_worker)
      open(member, searches_[member.ref()]);
    if (member.torch && !member.has_torchs_rank) unassigned.push_back(&member);
  }
  std::ranges::sort(unassigned, {}, [](const Member* member) { return member->stat.started; });
  for (Member* member : unassigned) {
    const Member* parent = parent_among(*member, members.all());
    if (parent != nullptr && parent->torch && !parent->torch->backends().guessed && !parent->has_torchs_rank) continue;
    if (const auto own = member->torch->membership()) assign(*member, *own, members);
  }
}

}  // namespace hangdog::agent
