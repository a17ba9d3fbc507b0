#include "report/html/time_use.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace hangdog::report {
namespace {

using Uses = std::vector<const model::TimeUse*>;

void add_bars(const Uses& uses, size_t most, bool culprit, nlohmann::json& bars) {
  const size_t each = (uses.size() + most - 1) / most;
  for (size_t first = 0; first < uses.size(); first += each) {
    const size_t count = std::min(each, uses.size() - first);
    model::IdSet ids;
    std::array<double, 3> shares{};
    for (size_t at = first; at < first + count; ++at) {
      const model::TimeUse& use = *uses[at];
      ids.add(use.rank < 0 ? use.pid : use.rank);
      shares = {shares[0] + use.computing, shares[1] + use.waiting, shares[2] + use.io};
    }
    for (double& share : shares) share = std::round(100 * share / static_cast<double>(count));
    bars.push_back(
        {{"name", ids.named(uses[first]->rank < 0 ? "pid" : "rank")}, {"culprit", culprit}, {"shares", shares}});
  }
}

}  // namespace

nlohmann::json time_use_data(const model::Verdict& verdict) {
  constexpr size_t most_of_culprits = 16;
  constexpr size_t most_of_others = 32;
  Uses culprits;
  Uses others;
  for (const model::TimeUse& use : verdict.time_use)
    (verdict.singled_out().contains(use.rank) ? culprits : others).push_back(&use);
  nlohmann::json bars = nlohmann::json::array();
  add_bars(culprits, most_of_culprits, true, bars);
  add_bars(others, most_of_others, false, bars);
  return bars;
}

}  // namespace hangdog::report
