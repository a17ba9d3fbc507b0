#include "judge/speed/held_back.hpp"

#include <cmath>

#include "judge/differences.hpp"
#include "judge/overview.hpp"
#include "judge/speed/reasons.hpp"

namespace hangdog::judge {
namespace speed {
namespace {

// Of the time, by which the others must wait more. Real programs are seldom balanced much better.
constexpr double least_gap = 0.2;

// Those that wait much less than the rest. Waiting that all share alike singles nobody out.
Workers find_laggards(const Workers& ranks) {
  if (ranks.size() < 2) return {};
  std::vector<double> waits;
  waits.reserve(ranks.size());
  for (const Worker* rank : ranks) waits.push_back((*rank)[Use::waiting]);
  std::ranges::sort(waits);
  const double usual = waits[waits.size() * 3 / 4];
  const double bound = waits[0] + (usual - waits[0]) * 0.4;
  const Workers laggards = those_that(ranks, [&](const Worker& rank) { return rank[Use::waiting] <= bound; });
  const double gap = mean(all_but(ranks, laggards), Use::waiting) - mean(laggards, Use::waiting);
  // The more ranks, the further the luckiest strays by chance alone.
  const double chance =
      (2 + std::sqrt(2 * std::log(ranks.size()))) * mean(ranks, [](const Worker& rank) { return rank.error; });
  return gap >= std::max(least_gap, chance) ? laggards : Workers();
}

std::optional<Reason> find_reason(const Workers& all) {
  std::optional<Reason> reason = find_throttled_gpu(all);
  if (const Workers laggards = all[0]->rank < 0 ? Workers() : find_laggards(all); !reason && !laggards.empty())
    reason = why_late(laggards, all);
  return reason ? reason : find_burden(all);
}

// It comes and goes on a machine whose cores have two hardware threads, and is no rank's doing.
std::optional<Observation> find_uneven_cores(const Workers& all) {
  constexpr double clearly_slower = 0.75;
  const Workers laggards = all[0]->rank < 0 ? Workers() : find_laggards(all);
  const double speed = speed_of_cores(laggards, all_but(all, laggards));
  return only_if(speed < clearly_slower,
                 Observation{"cores-are-uneven", {{"who", who_are(laggards)}, {"speed", Share{speed}}}});
}

// The largest first.
model::Observations shares_of(const Workers& workers, size_t most) {
  constexpr std::array names{"computing", "waiting", "files", "paging", "gpu", "loader", "stopped", "asleep"};
  constexpr double worth_a_word = 0.03;
  auto uses = all_uses;
  std::ranges::sort(uses, std::greater(), [&](Use use) { return mean(workers, use); });
  model::Observations shares;
  for (const Use use : uses) {
    if (mean(workers, use) < worth_a_word || shares.size() == most) break;
    const Spot* spot = use == Use::waiting ? telling_spot(workers, {}, use) : nullptr;
    shares.push_back({"share-of-time",
                      {{"use", names[static_cast<size_t>(use)]},
                       {"share", Share{mean(workers, use)}},
                       {"call", spot == nullptr ? "" : spot->call}}});
  }
  return shares;
}

void add_group(const Workers& workers, const Spot* spot, bool culprit, model::Verdict& verdict) {
  if (workers.empty()) return;
  model::Who who = who_are(workers);
  verdict.groups.push_back({std::move(who.ranks),
                            std::move(who.pids),
                            workers[0]->process->program,
                            hosts_of(workers),
                            {"shares-of-time", {{"shares", shares_of(workers, 2)}}},
                            place_at(spot),
                            spot == nullptr ? model::Shared<model::Stack>() : spot->sample->stack,
                            culprit});
}

// In place of where each happened to stand at one moment.
void add_groups(const Workers& unblamed, model::Verdict& verdict) {
  const Workers waiters = those_that(unblamed, [](const Worker& worker) { return worker[Use::waiting] > 0.5; });
  add_group(waiters, telling_spot(waiters, {}, Use::waiting), false, verdict);
  std::map<std::string, Workers> by_program;
  for (const Worker* worker : all_but(unblamed, waiters)) by_program[worker->process->program].push_back(worker);
  for (const auto& entry : by_program)
    add_group(entry.second, telling_spot(entry.second, {}, std::nullopt), false, verdict);
}

void blame(const Reason& reason, const Workers& all, model::Verdict& verdict) {
  constexpr double waits_much = 0.1;
  const Workers others = all_but(all, reason.culprits);
  const Spot* spot =
      telling_spot(reason.culprits, reason.by == model::Hindrance::imbalance ? others : Workers(), reason.use);
  model::Who who = who_are(reason.culprits);
  const double waiting = mean(others, Use::waiting);
  verdict.held_back = {reason.by, who.ranks, hosts_of(reason.culprits), waiting};
  verdict.where = place_at(spot);
  if (hosts_of(all).size() > 1) who.hosts = verdict.held_back->hosts;
  if (waiting >= waits_much) {
    verdict.add({"others-wait-for",
                 {{"others", who_are(others)}, {"waiting", Share{waiting}}, {"who", who}, {"where", verdict.where}}});
  }
  verdict.add(reason.observation);
  add_groups(others, verdict);
  add_group(reason.culprits, spot, true, verdict);
}

void describe_time(const std::vector<Worker>& workers, const std::optional<Reason>& reason, const Workers& all,
                   bool sees_all, model::Verdict& verdict) {
  constexpr double much = 0.3;
  verdict.groups.clear();
  if (reason) {
    blame(*reason, all, verdict);
  } else {
    const bool waits_for_batches = mean(all, Use::loader) >= much;
    if (waits_for_batches) verdict.add({"slowed-by-loader", {{"share", Share{mean(all, Use::loader)}}}});
    if (!waits_for_batches)
      verdict.add(find_uneven_cores(all).value_or(Observation{"nothing-holds-it-back", {{"in_part", !sees_all}}}));
    if (mean(all, Use::waiting) > 0.5) verdict.add({"mostly-communicates"});
    add_groups(all, verdict);
  }
  verdict.add({"where-time-goes", {{"shares", shares_of(all, all_uses.size())}, {"length", all[0]->profile().length}}});
  verdict.time_use.reserve(workers.size());
  for (const Worker& worker : workers) {
    verdict.time_use.push_back({worker.rank, worker.process->pid,
                                static_cast<float>(worker[Use::computing] + worker[Use::gpu]),
                                static_cast<float>(worker[Use::waiting]),
                                static_cast<float>(worker[Use::files] + worker[Use::paging] + worker[Use::loader])});
  }
}

Workers all_of(const std::vector<Worker>& workers) {
  Workers all;
  all.reserve(workers.size());
  for (const Worker& worker : workers) all.push_back(&worker);
  return all;
}

// Of a job with several worlds, the first that is held back. False if there is none to tell of.
bool describe_a_world(const model::Evidence& evidence, const std::vector<PartView>& worlds, model::Verdict& verdict) {
  for (const PartView& world : worlds) {
    const std::vector<Worker> ranks = ranks_of(world);
    const Workers all = all_of(ranks);
    const auto reason = all.empty() ? std::nullopt : find_reason(all);
    if (all.empty() || (!reason && worlds.size() > 1)) continue;
    describe_time(ranks, reason, all, ranks.size() == world.leads.size() && evidence.absent.empty(), verdict);
    verdict.differences = find_differences(world, verdict.singled_out());
    verdict.placement.clear();
    add_placement(world, verdict);
    return true;
  }
  return false;
}

}  // namespace
}  // namespace speed

void add_what_holds_it_back(const model::Evidence& evidence, const std::map<std::string, WaitGraph>& graphs,
                            model::Verdict& verdict) {
  if (std::ranges::none_of(evidence.nodes, [](const model::Node& node) { return node.profile.has_value(); })) return;
  std::vector<PartView> worlds;
  for (const auto& [task, graph] : graphs) {
    for (const auto& [key, members] : graph.parts()) {
      if (!key.world.empty() && members.world_size > 1) worlds.push_back(view_part(evidence, graph, key, false));
    }
  }
  if (evidence.rate_fell_to) verdict.add({"rate-fell", {{"to", Share{*evidence.rate_fell_to}}}});
  if (speed::describe_a_world(evidence, worlds, verdict)) return;
  const std::vector<speed::Worker> processes =
      worlds.size() == 1 ? std::vector<speed::Worker>() : speed::busy_processes_of(evidence);
  if (processes.empty()) return verdict.add({"too-few-samples"});
  const speed::Workers all = speed::all_of(processes);
  verdict.placement.clear();
  speed::describe_time(processes, speed::find_reason(all), all, evidence.absent.empty(), verdict);
}

}  // namespace hangdog::judge
