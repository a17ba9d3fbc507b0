#include "logs/holdup.hpp"

#include <algorithm>

namespace hangdog::logs {
namespace {

using Sign = Holdup::Sign;
using Sides = std::map<std::string, model::RankSet>;

bool blame_the_fewer(Holdup& holdup, const Sides& sides, Sign sign) {
  if (sides.size() < 2) return false;
  const model::RankSet* most = &sides.begin()->second;
  for (const auto& [key, side] : sides) {
    holdup.ranks.add(side);
    if (side.size() > most->size()) most = &side;
  }
  holdup.even_split = holdup.ranks.size() >= 2 * most->size();
  if (!holdup.even_split) holdup.ranks = holdup.ranks.without(*most);
  holdup.sign = sign;
  return true;
}

bool find_difference(Holdup& holdup) {
  // Messages and dumps spell operations differently, so each is compared with its like.
  std::map<std::pair<std::optional<int64_t>, bool>, std::pair<Sides, Sides>> by_number;
  const auto add = [&](model::Rank rank, const Operation& operation, bool from_dump) {
    if (operation.between_two || operation.name.empty()) return;
    auto& [names, sizes] = by_number[{operation.number, from_dump}];
    names[operation.name].add(rank);
    if (!operation.size.empty()) sizes[operation.size].add(rank);
  };
  for (const auto& [rank, one] : holdup.group->ranks) {
    for (const Operation& operation : one.recent) add(rank, operation, true);
    if (one.recent.empty() && one.waits_in) add(rank, *one.waits_in, false);
  }
  for (const auto& [key, sides] : by_number) {
    if (!blame_the_fewer(holdup, sides.first, Sign::differs) && !blame_the_fewer(holdup, sides.second, Sign::differs))
      continue;
    holdup.number = key.first;
    return true;
  }
  return false;
}

bool find_behind(Holdup& holdup) {
  std::optional<int64_t> furthest;
  for (const auto& [rank, one] : holdup.group->ranks) {
    furthest = std::max(furthest, one.enqueued);
    if (!one.waits_in) continue;
    // In messages, such operations are among the counts.
    if (one.waits_in->between_two && !one.from_dump) return false;
    if (!one.waits_in->between_two && one.waits_in->number && (!holdup.number || one.waits_in->number < holdup.number))
      holdup.number = one.waits_in->number;
  }
  if (!holdup.number) holdup.number = furthest;
  for (const auto& [rank, one] : holdup.group->ranks) {
    if (one.enqueued && one.enqueued < holdup.number) holdup.ranks.add(rank);
  }
  if (!holdup.ranks.empty()) holdup.sign = Sign::behind;
  return !holdup.ranks.empty();
}

bool find_missed(Holdup& holdup) {
  model::IdSet missed;
  for (const auto& [rank, one] : holdup.group->ranks) missed.add(one.misses);
  if (missed.empty()) return false;
  (holdup.group->numbered_as_job ? holdup.ranks : holdup.ranks_in_group) = missed;
  holdup.sign = Sign::missed;
  return true;
}

bool find_silent(Holdup& holdup, const Standings& standings, int32_t job_size) {
  const ProcessGroup& group = *holdup.group;
  const auto listed = standings.members.find(group.name);
  const bool in_job = listed != standings.members.end() || group.numbered_as_job;
  model::IdSet spoke;
  bool all_in_pairs = !holdup.waiting.empty();
  for (const auto& [rank, one] : group.ranks) {
    if (in_job || one.rank_in_group) spoke.add(in_job ? rank : *one.rank_in_group);
    if (one.waits_in && !one.waits_in->between_two) all_in_pairs = false;
  }
  if (spoke.empty() || all_in_pairs || (!in_job && group.name.empty())) return false;
  model::IdSet silent;
  if (listed != standings.members.end()) {
    silent = listed->second;
  } else {
    silent.add(0, group.name.empty() || group.name == default_group ? job_size - 1 : spoke.ranges.back().second);
  }
  silent = silent.without(spoke);
  if (in_job) silent = silent.without(standings.unreadable);
  // A rank may have a dump and yet no trace of this group in it.
  if (in_job && !group.name.empty()) silent = silent.without(standings.dumped);
  if (silent.empty()) return false;
  // A launcher ends all ranks when the first gives up, so silence means something only where few are silent.
  if (silent.size() > spoke.size()) {
    if (in_job) holdup.too_many_silent = silent;
    return false;
  }
  (in_job ? holdup.ranks : holdup.ranks_in_group) = silent;
  holdup.sign = Sign::silent;
  return true;
}

bool find_out_of_step(Holdup& holdup) {
  Sides sides;
  for (const auto& [rank, one] : holdup.group->ranks) {
    if (one.waits_in && one.waits_in->number && !one.waits_in->between_two)
      sides[std::to_string(*one.waits_in->number)].add(rank);
  }
  return blame_the_fewer(holdup, sides, Sign::out_of_step);
}

}  // namespace

const Operation* operation_at(const Standing& standing, std::optional<int64_t> number) {
  const auto found = std::ranges::find(standing.recent, number, &Operation::number);
  if (found != standing.recent.end()) return &*found;
  return standing.waits_in && standing.waits_in->number == number ? &*standing.waits_in : nullptr;
}

std::vector<Holdup> find_holdups(const ProcessGroups& groups, const Standings& standings) {
  int32_t job_size = standings.ranks_at_least;
  bool some_group_waits = false;
  for (const ProcessGroup& group : groups.all) {
    job_size = std::max(job_size, group.ranks.rbegin()->first + 1);
    for (const auto& [rank, one] : group.ranks) some_group_waits |= one.waits_in && !group.name.empty();
  }
  const bool silence_counts = !standings.some_left_out && !groups.some_nameless;
  std::vector<Holdup> holdups;
  for (const ProcessGroup& group : groups.all) {
    Holdup holdup{.group = &group};
    for (const auto& [rank, one] : group.ranks) {
      if (one.waits_in) holdup.waiting.add(rank);
    }
    // Gloo's dumps show no wait once it has timed out, and then only the counts are left.
    if (holdup.waiting.empty() && (some_group_waits || standings.dumped.empty())) continue;
    const bool comparable = !group.mixed && (group.numbered_as_job || !group.name.empty());
    const bool found =
        (comparable && (find_difference(holdup) || find_behind(holdup))) || (!group.mixed && find_missed(holdup)) ||
        (comparable && ((silence_counts && find_silent(holdup, standings, job_size)) || find_out_of_step(holdup)));
    if (found || !holdup.waiting.empty()) holdups.push_back(std::move(holdup));
  }
  std::ranges::stable_sort(holdups, {}, &Holdup::sign);
  return holdups;
}

}  // namespace hangdog::logs
