#include "judge/differences.hpp"

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "model/host_list.hpp"
#include "model/settings.hpp"

namespace hangdog::judge {
namespace {

using Values = std::set<std::optional<std::string>>;  // nothing where it is not set

using SettingsPair = std::pair<const model::Settings*, const model::Settings*>;

struct HashOfPair {
  size_t operator()(const SettingsPair& pair) const noexcept {
    const std::hash<const model::Settings*> hash;
    return hash(pair.first) * 31 + hash(pair.second);
  }
};

// The culprits, or the others.
struct Side {
  size_t ranks = 0;
  std::vector<const model::Process*> examples;  // one for each of the settings met
  std::unordered_set<SettingsPair, HashOfPair> settings_met;
  std::unordered_set<const model::Node*> nodes;

  void add(const ThreadView& lead) {
    const model::Process& process = *lead.process;
    ++ranks;
    nodes.insert(lead.node);
    if (process.settings->empty() && process.own_settings->empty()) return;
    if (settings_met.insert({process.settings.get(), process.own_settings.get()}).second) examples.push_back(&process);
  }

  Values values_of(const std::string& attribute) const {
    Values values;
    for (const model::Process* process : examples) {
      const std::string* value = model::setting_of(*process, attribute);
      values.insert(value == nullptr ? std::nullopt : std::optional(*value));
    }
    return values;
  }
};

bool share_none(const Values& a, const Values& b) {
  return std::none_of(a.begin(), a.end(), [&](const auto& value) { return b.contains(value); });
}

model::Difference::Values first_few(const Values& values) {
  constexpr ptrdiff_t most = 4;
  return {values.begin(), std::next(values.begin(), std::min(std::ssize(values), most))};
}

// Ranks that are each pinned to CPUs of their own differ only if they have more or fewer.
bool masks_differ(const Values& culprits, const Values& others, size_t other_ranks) {
  const auto sizes = [](const Values& masks) {
    Values counts;
    for (const auto& mask : masks)
      counts.insert(std::to_string(model::IdSet::parse(mask.value_or("")).value_or(model::IdSet()).size()));
    return counts;
  };
  return share_none(sizes(culprits), sizes(others)) ||
         (others.size() == 1 && other_ranks > 1 && share_none(culprits, others));
}

int order_of(const std::string& attribute) {
  constexpr std::string_view order[] = {"cpu-affinity", "ranks-per-node", "host",      "executable",
                                        "library:",     "memory-limit",   "cpu-limit", "working-folder"};
  return static_cast<int>(
      std::find_if(std::begin(order), std::end(order), [&](auto name) { return attribute.starts_with(name); }) - order);
}

}  // namespace

std::vector<model::Difference> find_differences(const PartView& part, const model::RankSet& culprit_ranks) {
  Side culprits;
  Side others;
  std::unordered_map<const model::Node*, int> ranks_on;
  for (const ThreadView* lead : part.leads) {
    if (lead == nullptr) continue;
    (culprit_ranks.contains(lead->rank()) ? culprits : others).add(*lead);
    ++ranks_on[lead->node];
  }
  if (culprits.ranks == 0 || others.ranks == 0) return {};

  std::vector<model::Difference> differences;
  const auto of_nodes = [](const Side& side, auto value) {
    Values values;
    for (const model::Node* node : side.nodes) values.insert(value(node));
    return values;
  };
  const auto host = [](const model::Node* node) { return node->host; };
  const auto count = [&](const model::Node* node) { return std::to_string(ranks_on[node]); };
  if (const Values mine = of_nodes(culprits, host), theirs = of_nodes(others, host);
      share_none(mine, theirs) && ranks_on.size() < culprits.ranks + others.ranks) {
    const auto as_one_list = [](const Side& side) {
      std::vector<std::string> hosts;
      hosts.reserve(side.nodes.size());
      for (const model::Node* node : side.nodes) hosts.push_back(node->host);
      return model::compress_hosts(std::move(hosts));
    };
    differences.push_back({"host", {as_one_list(culprits)}, {as_one_list(others)}});
  }
  if (const Values mine = of_nodes(culprits, count), theirs = of_nodes(others, count); share_none(mine, theirs)) {
    differences.push_back({"ranks-per-node", first_few(mine), first_few(theirs)});
  }

  // An attribute that sets the sides apart shows in any one pair of them.
  std::set<std::string> attributes;
  if (!culprits.examples.empty() && !others.examples.empty()) {
    const model::Settings one = model::all_settings_of(*culprits.examples[0]);
    const model::Settings other = model::all_settings_of(*others.examples[0]);
    std::vector<std::pair<std::string, std::string>> unlike;
    std::set_symmetric_difference(one.begin(), one.end(), other.begin(), other.end(), std::back_inserter(unlike));
    for (const auto& entry : unlike) attributes.insert(entry.first);
  }
  for (const std::string& attribute : attributes) {
    const Values mine = culprits.values_of(attribute);
    const Values theirs = others.values_of(attribute);
    // Libraries are loaded as they are needed, so one that is missing says only where the rank has been.
    if (attribute.starts_with("library:") && (mine.contains(std::nullopt) || theirs.contains(std::nullopt))) continue;
    const bool differs = attribute == "cpu-affinity"
                             ? masks_differ(mine, theirs, others.ranks)
                             : share_none(mine, theirs) && mine.size() == 1 && theirs.size() == 1;
    if (differs) differences.push_back({attribute, first_few(mine), first_few(theirs)});
  }
  std::stable_sort(differences.begin(), differences.end(),
                   [](const auto& a, const auto& b) { return order_of(a.attribute) < order_of(b.attribute); });
  return differences;
}

}  // namespace hangdog::judge
