#include "model/id_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "model/text.hpp"

namespace hangdog::model {

IdSet::IdSet(std::initializer_list<int32_t> ids) {
  for (const int32_t id : ids) add(id);
}

IdSet IdSet::of(std::vector<int32_t> ids) {
  if (!std::ranges::is_sorted(ids)) std::ranges::sort(ids);
  IdSet set;
  for (const int32_t id : ids) set.add(id);
  return set;
}

std::optional<IdSet> IdSet::parse(std::string_view text) {
  IdSet set;
  if (text.empty()) return set;
  for (const auto piece : split(text, ',')) {
    const auto ends = split(piece, '-');
    const auto first = to_number<int32_t>(ends.front());
    const auto last = to_number<int32_t>(ends.back());
    if (ends.size() > 2 || !first || !last || *last < *first) return std::nullopt;
    set.add(*first, *last);
  }
  return set;
}

void IdSet::add(int32_t first, int32_t last) {
  if (!ranges.empty() && first == int64_t{ranges.back().second} + 1) {
    ranges.back().second = std::max(last, ranges.back().second);
    return;
  }
  auto from = ranges.end();
  if (!ranges.empty() && first <= int64_t{ranges.back().second} + 1) {
    from = std::partition_point(ranges.begin(), ranges.end(), [&](Range r) { return int64_t{r.second} + 1 < first; });
  }
  auto to = from;
  for (; to != ranges.end() && to->first <= int64_t{last} + 1; ++to) {
    first = std::min(first, to->first);
    last = std::max(last, to->second);
  }
  if (from == to) {
    ranges.insert(from, {first, last});
  } else {
    *from = {first, last};
    ranges.erase(from + 1, to);
  }
}

void IdSet::add(const IdSet& other) {
  std::vector<Range> all;
  if (!empty() && !other.empty() && other.front() < ranges.back().first) {
    std::merge(ranges.begin(), ranges.end(), other.ranges.begin(), other.ranges.end(), std::back_inserter(all));
    ranges.clear();
  } else {
    all = other.ranges;
  }
  for (const auto& [first, last] : all) add(first, last);
}

IdSet IdSet::without(const IdSet& other) const {
  IdSet rest;
  auto cut = other.ranges.begin();
  for (const auto& [first, last] : ranges) {
    int64_t next = first;
    while (cut != other.ranges.end() && cut->second < first) ++cut;
    for (auto c = cut; c != other.ranges.end() && c->first <= last; ++c) {
      if (c->first > next) rest.add(static_cast<int32_t>(next), c->first - 1);
      next = int64_t{c->second} + 1;
    }
    if (next <= last) rest.add(static_cast<int32_t>(next), last);
  }
  return rest;
}

bool IdSet::contains(int32_t id) const {
  const auto range = std::partition_point(ranges.begin(), ranges.end(), [&](Range r) { return r.second < id; });
  return range != ranges.end() && range->first <= id;
}

size_t IdSet::size() const {
  size_t count = 0;
  for (const auto& [first, last] : ranges) count += int64_t{last} - first + 1;
  return count;
}

std::vector<int32_t> IdSet::ids() const {
  std::vector<int32_t> all;
  all.reserve(size());
  for (const auto& [first, last] : ranges) {
    for (int64_t id = first; id <= last; ++id) all.push_back(static_cast<int32_t>(id));
  }
  return all;
}

std::string IdSet::text(size_t most_ranges) const {
  std::vector<std::string> pieces;
  for (const auto& [first, last] : ranges) {
    if (pieces.size() == most_ranges) {
      pieces.emplace_back("...");
      break;
    }
    pieces.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(pieces, ",");
}

std::string IdSet::named(std::string_view noun) const {
  constexpr size_t most_ranges = 6;
  if (size() == 1) return fmt::format("{} {}", noun, front());
  if (ranges.size() <= most_ranges) return fmt::format("{}s {}", noun, text());
  return fmt::format("{} ({})", counted(size(), noun), text(3));
}

}  // namespace hangdog::model
