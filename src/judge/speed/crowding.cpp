#include "judge/speed/crowding.hpp"

#include <cmath>
#include <set>

#include "model/settings.hpp"

namespace hangdog::judge::speed {
namespace {

using model::Hindrance;

// Two threads on one CPU have 0.5, and three on two 0.33.
constexpr double high_contention = 0.3;
// Threads for each CPU.
constexpr double too_many = 1.3;

// Of all that `allowed` may use, the share that falls on `cpus`.
double share_on(const model::IdSet& cpus, const model::IdSet& allowed) {
  return allowed.empty() ? 0
                         : 1 - static_cast<double>(allowed.without(cpus).size()) / static_cast<double>(allowed.size());
}

const model::IdSet& cpus_of(const Worker& worker) { return worker.profile().allowed_cpus; }

// How many of the job's own threads want each of its CPUs.
double crowding_of(const Worker& worker) {
  double wanted = 0;
  for (const model::Process& process : worker.node->processes) {
    if (process.profile)
      wanted += process.profile->cpus_wanted * share_on(cpus_of(worker), process.profile->allowed_cpus);
  }
  return wanted / static_cast<double>(std::max<size_t>(cpus_of(worker).size(), 1));
}

bool is_pinned(const Worker& worker) {
  return !cpus_of(worker).empty() && cpus_of(worker).size() < static_cast<size_t>(worker.node->cpus);
}

// The busiest on its CPUs; null if they take little of those.
const model::Rival* rival_of(const Worker& worker) {
  constexpr double much = 0.2;
  if (!worker.node->profile) return nullptr;
  const model::Rival* first = nullptr;
  double taken = 0;
  for (const model::Rival& rival : worker.node->profile->rivals) {
    const double share = rival.cpus_used * share_on(cpus_of(worker), rival.allowed_cpus);
    if (first == nullptr && share > 0) first = &rival;
    taken += share;
  }
  return taken >= much * std::min<double>(static_cast<double>(cpus_of(worker).size()), worker.profile().busy_threads)
             ? first
             : nullptr;
}

double contention_of(const Worker& worker) { return worker.contention(); }
bool is_kept_waiting(const Worker& worker) { return worker.contention() >= high_contention; }
bool is_badly_pinned(const Worker& worker) {
  return is_kept_waiting(worker) && is_pinned(worker) && crowding_of(worker) > too_many;
}

Reason own_crowd(const Workers& culprits) {
  const Worker& first = *culprits[0];
  const Share lost{mean(culprits, contention_of)};
  const model::IdSet& cpus = cpus_of(first);
  if (first.profile().cpus_wanted > too_many * static_cast<double>(cpus.size())) {
    return {Hindrance::shared_cpus,
            culprits,
            {"threads-share-cpus",
             {{"who", who_are(culprits)},
              {"lost", lost},
              {"threads", first.profile().busy_threads},
              {"count", cpus.size()}}}};
  }

  return {Hindrance::shared_cpus,
          culprits,
          {"ranks-share-cpus",
           {{"who", who_are(culprits)},
            {"lost", lost},
            {"threads", std::lround(crowding_of(first) * static_cast<double>(cpus.size()))},
            {"cpus", cpus},
            {"host", first.node->host},
            {"of", only_if(is_pinned(first), first.node->cpus)}}}};
}

Reason why_kept_waiting(const Workers& culprits, const Workers& others) {
  const Worker& first = *culprits[0];
  const Share lost{mean(culprits, contention_of)};
  const Hosts hosts{hosts_of(culprits)};
  if (first.profile().throttled) {
    const std::string* limit = model::setting_of(*first.process, "cpu-limit");
    return {
        Hindrance::slow_node,
        culprits,
        {"slowed-by-quota",
         {{"who", who_are(culprits)}, {"lost", lost}, {"hosts", hosts}, {"limit", limit == nullptr ? "" : *limit}}}};
  }
  const bool is_crowded = crowding_of(first) > too_many;
  if (is_crowded && (others.empty() || is_pinned(first) || crowding_of(first) > too_many * crowding_of(*others[0])))
    return own_crowd(culprits);
  if (const model::Rival* rival = rival_of(first)) {
    return {Hindrance::shared_cpus,
            culprits,
            {"rival-takes-cpus",
             {{"who", who_are(culprits)},
              {"lost", lost},
              {"program", rival->program},
              {"pid", rival->pid},
              {"host", first.node->host}}}};
  }
  const bool of_nodes = are_whole_nodes(culprits, others);
  if (is_crowded && !of_nodes) return own_crowd(culprits);
  return {of_nodes ? Hindrance::slow_node : Hindrance::shared_cpus,
          culprits,
          {"cpus-go-elsewhere", {{"who", who_are(culprits)}, {"lost", lost}, {"hosts", hosts}}}};
}

}  // namespace

bool are_whole_nodes(const Workers& some, const Workers& others) {
  std::set<const model::Node*> nodes;
  for (const Worker* worker : some) nodes.insert(worker->node);
  return !others.empty() &&
         std::ranges::none_of(others, [&](const Worker* other) { return nodes.contains(other->node); });
}

std::optional<Reason> lack_of_cpus(const Workers& laggards, const Workers& all) {
  // Of ranks on one CPU, the one that happens to run last looks twice as busy.
  constexpr double beyond_the_order_of_turns = 2.5;
  const Workers others = all_but(all, laggards);
  if (mean(laggards, contention_of) < high_contention) return std::nullopt;
  const double longer = mean(laggards, Use::computing) / std::max(mean(others, Use::computing), 0.01);
  const double stretched = (1 - mean(others, contention_of)) / std::max(1 - mean(laggards, contention_of), 0.01);
  const double more_work = longer / stretched;
  if (is_badly_pinned(*laggards[0]) && more_work < beyond_the_order_of_turns) {
    const Workers pinned = those_that(all, is_badly_pinned);
    return why_kept_waiting(pinned, all_but(all, pinned));
  }
  const bool is_throttled = laggards[0]->profile().throttled && (others.empty() || !others[0]->profile().throttled);
  return is_throttled || stretched > more_work ? std::optional(why_kept_waiting(laggards, others)) : std::nullopt;
}

std::optional<Reason> find_crowding(const Workers& all) {
  // A rank that yields while it waits is kept from its CPU at no loss.
  constexpr double works_much = 0.3;
  std::set<const model::Node*> nodes;
  for (const Worker* worker : those_that(all, is_kept_waiting)) {
    if (!nodes.contains(worker->node) &&
        ((*worker)[Use::computing] >= works_much || worker->profile().throttled || is_badly_pinned(*worker) ||
         (is_pinned(*worker) && rival_of(*worker) != nullptr)))
      nodes.insert(worker->node);
  }
  const Workers culprits =
      those_that(all, [&](const Worker& worker) { return nodes.contains(worker.node) && is_kept_waiting(worker); });
  return culprits.empty() ? std::nullopt : std::optional(why_kept_waiting(culprits, all_but(all, culprits)));
}

}  // namespace hangdog::judge::speed
