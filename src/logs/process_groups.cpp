#include "logs/process_groups.hpp"

#include <algorithm>
#include <set>

namespace hangdog::logs {
namespace {

// A task of srun or mpirun is a rank unless it started several.
bool tasks_are_ranks(const Standings& standings) {
  std::map<int32_t, int32_t> speakers;
  for (const Standing& one : standings.all) {
    if (!one.task) continue;
    if (one.rank ? one.rank != one.task : one.rank_in_group > one.task) return false;
    if (!one.rank && one.rank_in_group && one.group.empty() &&
        speakers.emplace(*one.task, *one.rank_in_group).first->second != one.rank_in_group)
      return false;
  }
  return !standings.under_torchrun;
}

std::vector<Standing> with_ranks(const Standings& standings, ProcessGroups& groups) {
  const bool by_task = tasks_are_ranks(standings);
  // The C++ runtime repeats a message as the process dies, without the prefix that the first had.
  const bool prefixed =
      std::ranges::any_of(standings.all, [](const Standing& one) { return one.rank && !one.from_dump; });
  std::set<std::optional<int32_t>> in_subgroups;
  for (const Standing& one : standings.all) {
    if (!one.group.empty() && one.group != default_group && !one.from_dump) in_subgroups.insert(one.rank_in_group);
  }
  std::vector<Standing> known;
  for (Standing one : standings.all) {
    if (!one.rank && one.group == default_group) one.rank = one.rank_in_group;
    if (!one.rank && by_task) one.rank = one.task;
    if (!one.rank && !prefixed && one.rank_in_group && !in_subgroups.contains(one.rank_in_group)) {
      one.rank = one.rank_in_group;
      groups.ranks_assumed = true;
    }
    groups.some_nameless |= !one.rank && !prefixed;
    if (one.rank) known.push_back(std::move(one));
  }
  return known;
}

std::optional<int64_t> number_waited_at(const Standing& one) {
  return one.waits_in ? one.waits_in->number : std::nullopt;
}

// The line that names the operation does not name the group. Others of the same rank or the same operation do.
void name_groups(std::vector<Standing>& all) {
  std::map<std::pair<model::Rank, std::optional<int64_t>>, std::string> by_rank;
  std::set<std::string> waited_in;
  std::set<std::string> dumped;
  for (const Standing& one : all) {
    if (one.from_dump) dumped.insert(one.group);
    if (one.group.empty() || !one.waits_in) continue;
    for (const auto number : {number_waited_at(one), std::optional<int64_t>()}) {
      // Only a dump shows an operation whose message has no number.
      if (!number && !one.from_dump) continue;
      const auto [place, is_new] = by_rank.try_emplace({*one.rank, number}, one.group);
      if (!is_new && one.gave_up) place->second = one.group;
    }
    waited_in.insert(one.group);
  }
  const std::set<std::string> only_default{default_group};
  for (Standing& one : all) {
    if (!one.group.empty()) continue;
    const auto number = number_waited_at(one);
    if (const auto same = by_rank.find({*one.rank, number}); same != by_rank.end()) {
      one.group = same->second;
    } else if (one.rank_in_group.value_or(*one.rank) == one.rank &&
               (dumped == only_default || (number && waited_in == only_default))) {
      one.group = default_group;
    }
  }
}

// Of the operations that one rank gave up, the earliest held up the rest.
void merge_standing(Standing& kept, const Standing& more) {
  if (more.waits_in) {
    const auto number = more.waits_in->number;
    const auto kept_number = number_waited_at(kept);
    const bool says_more = kept.waits_in && kept.waits_in->name.empty() && !more.waits_in->name.empty();
    if (!kept.waits_in || (number && (!kept_number || number < kept_number)) || (number == kept_number && says_more)) {
      kept.waits_in = more.waits_in;
      kept.quote = more.quote;
    }
  }
  if (more.from_dump || !kept.enqueued) {
    kept.enqueued = more.enqueued;
    kept.completed = more.completed;
  }
  if (more.from_dump) kept.recent = more.recent;
  if (!kept.rank_in_group) kept.rank_in_group = more.rank_in_group;
  if (kept.misses.empty() && !more.misses.empty()) kept.quote = more.quote;
  kept.misses.add(more.misses);
  kept.gave_up |= more.gave_up;
  kept.from_dump |= more.from_dump;
}

bool is_another_process(const Standing& a, const Standing& b) {
  if (a.task && b.task && a.task != b.task) return true;
  return a.waits_in && b.waits_in && a.waits_in->number && a.waits_in->number == b.waits_in->number &&
         !a.waits_in->size.empty() && !b.waits_in->size.empty() && a.from_dump == b.from_dump &&
         (a.waits_in->size != b.waits_in->size || a.waits_in->name != b.waits_in->name);
}

}  // namespace

ProcessGroups sort_into_groups(const Standings& standings) {
  ProcessGroups groups;
  std::vector<Standing> all = with_ranks(standings, groups);
  name_groups(all);
  std::map<std::string, ProcessGroup> by_name;
  for (const Standing& one : all) {
    ProcessGroup& group = by_name[one.group];
    group.name = one.group;
    if (!one.purpose.empty() && one.purpose != "undefined") group.purpose = one.purpose;
    const auto [place, is_new] = group.ranks.try_emplace(*one.rank, one);
    if (is_new) continue;
    group.mixed |= is_another_process(place->second, one);
    merge_standing(place->second, one);
  }
  for (auto& [name, group] : by_name) {
    std::set<int32_t> taken;
    for (const auto& [rank, one] : group.ranks) {
      if (!name.empty() && name != default_group && !one.rank_in_group) group.numbered_as_job = false;
      if (!one.rank_in_group) continue;
      group.numbered_as_job &= one.rank_in_group == rank;
      group.mixed |= !taken.insert(*one.rank_in_group).second;
    }
    groups.all.push_back(std::move(group));
  }
  return groups;
}

}  // namespace hangdog::logs
