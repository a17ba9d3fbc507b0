#include "history/analysis.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "history/chance.hpp"
#include "model/host_list.hpp"

namespace hangdog::history {
namespace {

constexpr double false_alarms = 0.01;
// In a long history, slight differences between jobs become significant. A bad node is not slightly worse.
constexpr double least_ratio = 1.5;
constexpr int least_runs_of_a_program = 10;
constexpr double alike_within = 10;  // times the suspect's chance

struct Trial {
  const Run* run = nullptr;
  size_t group = 0;
  bool failed = false;
};

// Jobs are alike if they are within a factor of 1.4 in size and, where there are many of one, run the same program.
std::vector<Trial> grouped(const std::vector<const Run*>& runs, const Ledger& ledger, bool by_build) {
  std::vector<int> of_program(ledger.programs.size());
  for (const Run* run : runs) ++of_program[run->program];
  std::map<std::tuple<long, int64_t, uint32_t>, size_t> groups;
  std::vector<Trial> trials;
  trials.reserve(runs.size());
  for (const Run* run : runs) {
    const int64_t program = of_program[run->program] >= least_runs_of_a_program ? int64_t{run->program} : -1;
    const std::tuple key(std::lround(2 * std::log2(run->nodes.size())), program, by_build ? run->build : 0);
    trials.push_back({run, groups.try_emplace(key, groups.size()).first->second, is_failure(run->outcome)});
  }
  std::ranges::stable_sort(trials, {}, &Trial::group);
  return trials;
}

// For each member (a node, or a build), its share of each group that it is in.
template <typename MembersOf>
std::vector<std::vector<Share>> shares_of(const std::vector<Trial>& trials, size_t members, MembersOf members_of) {
  std::vector<std::vector<Share>> shares(members);
  std::vector<size_t> last_group(members, SIZE_MAX);
  for (auto first = trials.begin(), end = first; first != trials.end(); first = end) {
    Share whole;
    for (; end != trials.end() && end->group == first->group; ++end) {
      ++whole.jobs;
      whole.failures += end->failed ? 1 : 0;
    }
    if (whole.failures == 0 || whole.failures == whole.jobs) continue;
    for (auto trial = first; trial != end; ++trial) {
      for (const uint32_t member : members_of(*trial->run)) {
        if (std::exchange(last_group[member], first->group) != first->group) shares[member].push_back(whole);
        ++shares[member].back().own_jobs;
        shares[member].back().own_failures += trial->failed ? 1 : 0;
      }
    }
  }
  return shares;
}

struct Candidate {
  uint32_t member = 0;
  double chance = 1;  // allowing for the number tested
  double excess = 0;
};

// Those beyond chance, the worst first.
std::vector<Candidate> beyond_chance(const std::vector<std::vector<Share>>& shares) {
  const auto tested = std::ranges::count_if(shares, [](const auto& own) { return !own.empty(); });
  std::vector<Candidate> candidates;
  for (uint32_t member = 0; member < shares.size(); ++member) {
    const double excess = excess_of(shares[member]);
    int failures = 0;
    for (const Share& share : shares[member]) failures += share.own_failures;
    if (excess < 2 || failures < least_ratio * expected_from_others(shares[member])) continue;
    const double chance = chance_of(shares[member]) * tested;
    if (chance <= false_alarms) candidates.push_back({member, chance, excess});
  }
  std::ranges::sort(candidates, {}, [](const Candidate& one) { return std::pair(one.chance, -one.excess); });
  return candidates;
}

template <typename Test>
std::pair<Counts, Counts> split_counts(const std::vector<const Run*>& runs, Test is_own) {
  std::pair<Counts, Counts> counts;
  for (const Run* run : runs) {
    Counts& side = is_own(*run) ? counts.first : counts.second;
    ++side.runs;
    side.failures += is_failure(run->outcome) ? 1 : 0;
  }
  return counts;
}

bool has_node(const Run& run, uint32_t node) { return std::ranges::binary_search(run.nodes, node); }

// A bad node drags its usual neighbours along. So only the worst is named, and the rest are tested again without its
// jobs.
void name_by_numbers(const Ledger& ledger, std::vector<const Run*> runs, std::map<uint32_t, Suspect>& suspects) {
  std::vector<Trial> trials = grouped(runs, ledger, true);
  while (true) {
    const auto candidates = beyond_chance(shares_of(
        trials, ledger.nodes.size(), [](const Run& run) -> const auto& { return run.nodes; }));
    if (candidates.empty()) return;
    const Candidate& worst = candidates.front();
    std::vector<std::string> close;
    std::vector<uint32_t> named;
    const int own_runs = split_counts(runs, [&](const Run& run) { return has_node(run, worst.member); }).first.runs;
    for (const Candidate& other : candidates) {
      if (other.chance > worst.chance * alike_within || other.excess < 0.9 * worst.excess) break;
      const int shared = split_counts(runs, [&](const Run& run) {
                           return has_node(run, worst.member) && has_node(run, other.member);
                         }).first.runs;
      if (2 * shared <= own_runs) continue;
      close.push_back(ledger.nodes[other.member]);
      if (other.chance == worst.chance && other.excess == worst.excess) named.push_back(other.member);
    }
    for (const uint32_t node : named) {
      suspects[node].chance = worst.chance;
      suspects[node].alike = model::sorted_hosts(close);
      std::erase(suspects[node].alike, ledger.nodes[node]);
    }
    std::erase_if(trials, [&](const Trial& trial) { return has_node(*trial.run, worst.member); });
    std::erase_if(runs, [&](const Run* run) { return has_node(*run, worst.member); });
  }
}

std::optional<SuspectBuild> suspect_build(const Ledger& ledger, std::vector<const Run*> runs) {
  std::erase_if(runs, [&](const Run* run) { return ledger.builds[run->build].empty(); });
  const auto candidates = beyond_chance(shares_of(grouped(runs, ledger, false), ledger.builds.size(),
                                                  [](const Run& run) { return std::array{run.build}; }));
  if (candidates.empty()) return std::nullopt;
  const auto [own, elsewhere] = split_counts(runs, [&](const Run& run) { return run.build == candidates[0].member; });
  return SuspectBuild{ledger.builds[candidates[0].member], own, elsewhere, candidates[0].chance};
}

}  // namespace

Findings analyse(const Ledger& ledger) {
  Findings findings{.nodes = static_cast<int>(ledger.nodes.size())};
  std::map<uint32_t, Suspect> suspects;
  std::vector<const Run*> runs;
  for (const Run& run : ledger.runs) {
    ++findings.all.runs;
    findings.all.failures += is_failure(run.outcome) ? 1 : 0;
    for (const uint32_t node : run.at_fault) suspects[node].sightings.push_back({run.job, run.ended, *run.cause});
    if (run.outcome == Outcome::cancelled || run.program_bug || run.nodes.empty()) {
      ++findings.left_out;
    } else {
      runs.push_back(&run);
    }
  }
  // A failure with a known culprit says nothing about the other nodes of its job.
  std::vector<const Run*> open = runs;
  std::erase_if(open, [](const Run* run) { return !run->at_fault.empty(); });
  name_by_numbers(ledger, open, suspects);

  std::vector<Counts> on_node(ledger.nodes.size());
  const Counts total = split_counts(runs, [](const Run&) { return true; }).first;
  for (const Run* run : runs) {
    for (const uint32_t node : run->nodes) {
      ++on_node[node].runs;
      on_node[node].failures += is_failure(run->outcome) ? 1 : 0;
    }
  }
  std::vector<bool> is_suspect(ledger.nodes.size());
  for (auto& [node, suspect] : suspects) {
    is_suspect[node] = true;
    suspect.host = ledger.nodes[node];
    suspect.own = on_node[node];
    suspect.elsewhere = {total.runs - suspect.own.runs, total.failures - suspect.own.failures};
    std::ranges::sort(suspect.sightings, std::greater(), &Sighting::ended);
    findings.suspects.push_back(std::move(suspect));
  }
  std::ranges::sort(findings.suspects, {}, [](const Suspect& one) {
    return std::tuple(one.chance.value_or(1), -static_cast<int>(one.sightings.size()), one.host);
  });

  std::erase_if(open, [&](const Run* run) {
    return std::ranges::any_of(run->nodes, [&](uint32_t node) { return is_suspect[node]; });
  });
  findings.build = suspect_build(ledger, open);
  std::vector<uint32_t> in_every;
  for (const Run* run : open) {
    if (!is_failure(run->outcome)) continue;
    if (findings.unexplained++ == 0) in_every = run->nodes;
    std::erase_if(in_every, [&](uint32_t node) { return !has_node(*run, node); });
  }
  for (const uint32_t node : in_every) findings.in_every.push_back(ledger.nodes[node]);
  return findings;
}

}  // namespace hangdog::history
