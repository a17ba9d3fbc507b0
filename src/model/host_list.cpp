#include "model/host_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

using HostNames = std::vector<std::string>;
constexpr size_t longest_host_name = 255;
constexpr size_t most_host_digits = 18;

// "01-03,7"
std::optional<HostNames> expand_numbers(std::string_view ranges) {
  HostNames numbers;
  for (const auto range : split(ranges, ',')) {
    const auto ends = split(range, '-');
    const auto first = to_number<uint64_t>(ends.front());
    const auto last = to_number<uint64_t>(ends.back());
    if (ends.size() > 2 || !first || !last || *last < *first || *last - *first >= most_hosts - numbers.size() ||
        ends.front().size() > most_host_digits || ends.back().size() > most_host_digits) {
      return std::nullopt;
    }
    for (uint64_t number = *first; number <= *last; ++number) {
      numbers.push_back(fmt::format("{:0{}}", number, ends.front().size()));
    }
  }
  return numbers;
}

// "rack[1-2]n[1-4]-ib"
std::optional<HostNames> expand_pattern(std::string_view pattern) {
  HostNames names{""};
  while (!pattern.empty()) {
    const std::string_view plain = pattern.substr(0, pattern.find('['));
    if (contains(plain, "]") || names.back().size() + plain.size() > longest_host_name) return std::nullopt;
    for (auto& name : names) name += plain;
    pattern.remove_prefix(plain.size());
    if (pattern.empty()) break;
    const size_t close = pattern.find(']');
    if (close == std::string_view::npos) return std::nullopt;
    const auto numbers = expand_numbers(pattern.substr(1, close - 1));
    if (!numbers || numbers->size() * names.size() > most_hosts) return std::nullopt;
    HostNames longer;
    for (const auto& name : names) {
      for (const auto& number : *numbers) longer.push_back(name + number);
    }
    names = std::move(longer);
    pattern.remove_prefix(close + 1);
  }
  return names;
}

struct NumberedHost {
  std::string_view stem;
  std::string_view digits;

  explicit NumberedHost(std::string_view host) {
    const size_t end = host.find_last_not_of("0123456789") + 1;
    stem = host.size() - end > most_host_digits ? host : host.substr(0, end);
    digits = host.substr(stem.size());
  }
  auto order() const { return std::tuple(stem, digits.size(), digits); }
  bool follows(const NumberedHost& other) const {
    return digits == fmt::format("{:0{}}", to_number<uint64_t>(other.digits).value_or(0) + 1, other.digits.size());
  }
};

}  // namespace

std::optional<HostNames> expand_hosts(std::string_view list) {
  HostNames hosts;
  size_t start = 0;
  bool in_brackets = false;
  for (size_t at = 0; at <= list.size(); ++at) {
    if (at < list.size()) {
      if (list[at] == '[' || list[at] == ']') in_brackets = list[at] == '[';
      if (in_brackets || !contains(", \t\r\n", list.substr(at, 1))) continue;
    }
    if (at > start) {
      const auto names = expand_pattern(list.substr(start, at - start));
      if (!names || hosts.size() + names->size() > most_hosts) return std::nullopt;
      hosts.insert(hosts.end(), names->begin(), names->end());
    }
    start = at + 1;
  }
  return hosts;
}

HostNames sorted_hosts(HostNames hosts) {
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::vector<NumberedHost> all(hosts.begin(), hosts.end());
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.order() < b.order(); });
  HostNames sorted;
  sorted.reserve(all.size());
  for (const NumberedHost& host : all) sorted.emplace_back(host.stem).append(host.digits);
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
  return sorted;
}

std::string compress_hosts(HostNames hosts) {
  hosts = sorted_hosts(std::move(hosts));
  const std::vector<NumberedHost> all(hosts.begin(), hosts.end());
  HostNames pieces;
  for (size_t first = 0, end = 0; first < all.size(); first = end) {
    end = first + 1;
    while (!all[first].digits.empty() && end < all.size() && all[end].stem == all[first].stem) ++end;
    if (end == first + 1) {
      pieces.push_back(hosts[first]);
      continue;
    }
    HostNames ranges;
    for (size_t low = first, high = 0; low < end; low = high + 1) {
      for (high = low; high + 1 < end && all[high + 1].follows(all[high]);) ++high;
      ranges.push_back(high == low ? std::string(all[low].digits)
                                   : fmt::format("{}-{}", all[low].digits, all[high].digits));
    }
    pieces.push_back(fmt::format("{}[{}]", all[first].stem, join(ranges, ",")));
  }
  return join(pieces, ",");
}

std::string named_hosts(const HostNames& hosts) {
  const HostNames sorted = sorted_hosts(hosts);
  return (sorted.size() == 1 ? "node " : "nodes ") + shortened(compress_hosts(sorted), 60);
}

}  // namespace hangdog::model
