#include "judge/description.hpp"

#include <fmt/core.h>

#include <map>
#include <set>
#include <unordered_set>

#include "judge/differences.hpp"
#include "judge/fetch.hpp"
#include "judge/naming.hpp"
#include "judge/overview.hpp"
#include "model/host_list.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

// One for each rank or other process: the thread at fault if it has one.
Threads representatives(const PartView& part, const Threads& blamed) {
  Threads chosen = part.leads;
  std::set<const model::Process*> shown;
  std::for_each(blamed.rbegin(), blamed.rend(), [&](const ThreadView* thread) {
    if (static_cast<size_t>(thread->rank()) < part.leads.size()) chosen[thread->rank()] = thread;
  });
  std::erase(chosen, nullptr);
  if (part.is_world()) return chosen;
  for (const Threads* threads : {&blamed, &part.roots, &part.threads}) {
    for (const ThreadView* thread : *threads) {
      if (shown.insert(thread->process).second) chosen.push_back(thread);
    }
  }
  return chosen;
}

std::vector<model::Group> merge_alike(const PartView& part, const Diagnosis& diagnosis, bool accuse) {
  const model::Culprits& culprits = diagnosis.finding.culprits;
  std::vector<model::Group> groups;
  std::map<std::tuple<std::string, std::optional<model::Place>, std::string, bool>, size_t> by_words;
  // Most ranks are just like some earlier one, which spares putting them into words.
  using Looks = std::tuple<Activity, std::string_view, const model::Wait*, const model::Frame*, std::string_view, bool>;
  std::map<Looks, size_t> by_looks;
  auto known = by_looks.end();
  std::unordered_set<size_t> hosts_met;  // by group and node
  const Threads chosen = representatives(part, diagnosis.blamed);
  for (const ThreadView* const& thread : chosen) {
    if (const ThreadView* next = upcoming(chosen, thread)) fetch(&next->process->program, &next->process->command);
    const bool is_rank = part.is_world() && thread->rank() >= 0;
    const bool culprit = accuse && (is_rank ? culprits.ranks.contains(thread->rank())
                                            : std::find(culprits.pids.begin(), culprits.pids.end(),
                                                        thread->process->pid) != culprits.pids.end());
    const model::Wait* wait = thread->activity == Activity::waiting ? &thread->wait() : nullptr;
    const Looks looks{thread->activity, thread->mpi_call, wait, thread->own, thread->process->program, culprit};
    bool is_new = false;
    if (known == by_looks.end() || known->first != looks) std::tie(known, is_new) = by_looks.try_emplace(looks);
    if (is_new) {
      const auto where = thread->own != nullptr ? std::optional(model::place_of(*thread->own)) : std::nullopt;
      known->second =
          by_words.try_emplace({doing(*thread), where, thread->process->program, culprit}, groups.size()).first->second;
      if (known->second == groups.size()) {
        groups.push_back({{},
                          {},
                          thread->process->program,
                          {},
                          doing(*thread),
                          where,
                          thread->stack != nullptr ? *thread->stack : model::Shared<model::Stack>(),
                          culprit});
      }
    }
    model::Group& group = groups[known->second];
    if (is_rank) {
      group.ranks.add(thread->rank());
    } else {
      group.pids.push_back(thread->process->pid);
    }
    if (hosts_met.insert(known->second * part.evidence.nodes.size() + part.index_of(thread->node)).second)
      group.hosts.push_back(thread->node->host);
  }
  if (!part.gone.empty()) {
    std::map<bool, std::pair<std::vector<model::Rank>, std::vector<std::string>>> ended;
    for (const GoneRank& rank : part.gone) {
      auto& side = ended[accuse && culprits.ranks.contains(rank.departure->identity.rank)];
      side.first.push_back(rank.departure->identity.rank);
      side.second.push_back(rank.node->host);
    }
    for (auto& [culprit, side] : ended)
      groups.push_back(
          {.ranks = model::RankSet::of(side.first), .hosts = side.second, .doing = "ended", .culprit = culprit});
  }
  if (!part.unseen.empty()) {
    const bool lost = accuse && diagnosis.finding.cause == model::Cause::node_lost;
    groups.push_back({.ranks = part.unseen,
                      .hosts = lost ? culprits.hosts : std::vector<std::string>(),
                      .doing = "out of sight",
                      .culprit = lost});
  }
  for (model::Group& group : groups) group.hosts = model::sorted_hosts(std::move(group.hosts));
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return a.ranks.size() + a.pids.size() > b.ranks.size() + b.pids.size();
  });
  return groups;
}

// Who else is held up, which is what the user saw from outside.
void add_waiters(const PartView& part, const Diagnosis& diagnosis, model::Verdict& verdict) {
  const model::RankSet waiting = part.waiting_in_mpi.without(verdict.culprits.ranks);
  const ThreadView* example = waiting.empty() ? nullptr : part.leads[waiting.front()];
  if (example != nullptr && !(part.mpi.finding && part.mpi.finding->cause == verdict.cause)) {
    const bool one = waiting.size() == 1;
    verdict.facts.push_back(fmt::format(
        "{} {} only waiting, in MPI{}.", model::capitalised(waiting.named()), one ? "is" : "are",
        example->snapshot->state == model::RunState::running ? ", which shows as 100% CPU although no work gets done"
                                                             : ""));
  }
  if (diagnosis.blamed.empty()) return;
  const ThreadView& root = *diagnosis.blamed[0];
  for (const ThreadView& other : part.graph.threads_of(*root.node, root.process->pid)) {
    if (verdict.cause == model::Cause::lock || !other.waits_in(model::WaitKind::mutex) ||
        other.wait().owner != root.snapshot->tid)
      continue;
    verdict.facts.push_back(
        fmt::format("That thread holds a mutex, for which {} waits{}.", thread_name(other), in_place(other)));
    break;
  }
  for (const ThreadView* other : part.threads) {
    if (verdict.cause == model::Cause::lock || !other->waits_in(model::WaitKind::file_lock) ||
        other->wait().owner != root.process->pid)
      continue;
    verdict.facts.push_back(
        fmt::format("It holds a lock on {}, for which {} waits.", other->wait().path, who({other})));
    break;
  }
  if (root.process->own_threads() > 1 && root.snapshot->holds_gil) {
    verdict.facts.push_back(
        fmt::format("{} holds Python's global lock (the GIL), so no other Python thread there can run.",
                    model::capitalised(thread_name(root))));
  }
}

void add_advice_on_differences(model::Verdict& verdict) {
  if (verdict.differences.empty() ||
      (verdict.cause != model::Cause::collective_mismatch && verdict.cause != model::Cause::deadlock))
    return;
  const auto has = [&](std::string_view attribute) {
    return std::any_of(verdict.differences.begin(), verdict.differences.end(),
                       [&](const auto& difference) { return difference.attribute.starts_with(attribute); });
  };
  const char* remedy = has("ranks-per-node") ? "the same number of ranks on every node (--ntasks-per-node)"
                       : has("cpu-affinity") ? "the same CPU binding for all ranks"
                       : has("executable") || has("library:") ? "the same program and libraries for all ranks"
                       : has("env:")                          ? "the same variables for all ranks"
                                                              : nullptr;
  if (remedy == nullptr) return;
  verdict.advice.push_back(fmt::format("What sets these ranks apart may be the reason. Run again with {}.", remedy));
}

}  // namespace

std::optional<model::Place> where_of(const Diagnosis& diagnosis) {
  std::optional<model::Place> without_a_line;
  for (const ThreadView* thread : diagnosis.blamed) {
    if (thread->own == nullptr) continue;
    if (thread->own->place.line != 0) return model::place_of(*thread->own);
    if (!without_a_line) without_a_line = model::place_of(*thread->own);
  }
  return without_a_line;
}

void describe(const Assessment& assessment, bool accuse, model::Verdict& verdict) {
  if (assessment.part == nullptr) return;
  const PartView& part = *assessment.part;
  verdict.groups = merge_alike(part, assessment.diagnosis, accuse);
  add_placement(part, verdict);
  if (!accuse) return;
  verdict.adopt(assessment.diagnosis.finding);
  verdict.where = where_of(assessment.diagnosis);
  add_waiters(part, assessment.diagnosis, verdict);
  add_waits(part, verdict);
  verdict.differences = find_differences(part, verdict.culprits.ranks);
  add_advice_on_differences(verdict);
  if (verdict.where && verdict.where->line == 0)
    verdict.advice.emplace_back("To see source lines here, build the program with -g. It runs no slower for that.");
  add_last_words(part.evidence, part.key.task, verdict);
}

void add_ruling(const model::Rules& rules, const std::optional<model::Ground>& ground,
                const std::optional<model::Veto>& veto, std::vector<std::string>& facts,
                std::vector<std::string>& advice) {
  if (ground == model::Ground::users_word && rules.max_silence) {
    facts.push_back(fmt::format("It has gone without progress for longer than --max-silence {}.",
                                model::as_option(*rules.max_silence)));
  }
  if (veto && veto->reason == model::VetoReason::ancestor_timer) {
    advice.push_back(
        fmt::format("To have a hang ended without waiting for {}, put `hangdog run --` inside it, before the command "
                    "that it starts.",
                    veto->who));
  }
}

void add_last_words(const model::Evidence& evidence, const std::string& task, model::Verdict& verdict) {
  constexpr size_t most_lines = 5;
  std::set<std::string> quoted;
  for (const model::Node& node : evidence.nodes) {
    for (const model::Output& output : node.outputs) {
      if (output.task != task || verdict.quotes.size() + output.last_error.size() > most_lines ||
          !quoted.insert(output.path).second)
        continue;
      for (const auto& line : output.last_error) verdict.quotes.push_back({output.path, 0, line});
    }
  }
  if (!verdict.quotes.empty())
    verdict.advice.insert(verdict.advice.begin(),
                          "Start with the error in the job's output: the rest may only follow from it.");
}

void add_unseen(const model::Evidence& evidence, model::Verdict& verdict) {
  std::set<std::string> unseen;
  for (const model::Node& node : evidence.nodes) {
    unseen.insert(node.unseen.begin(), node.unseen.end());
    unseen.insert(node.hardware.unseen.begin(), node.hardware.unseen.end());
  }
  std::vector<std::string> hosts;
  for (const model::AbsentNode& node : evidence.absent) hosts.push_back(node.host);
  if (!hosts.empty() && verdict.cause != model::Cause::node_lost)
    unseen.insert(fmt::format("hangdog cannot see {}.", model::named_hosts(hosts)));
  verdict.unseen.insert(verdict.unseen.end(), unseen.begin(), unseen.end());
}

}  // namespace hangdog::judge
