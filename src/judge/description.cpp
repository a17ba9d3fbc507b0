#include "judge/description.hpp"

#include <map>
#include <set>
#include <unordered_set>

#include "judge/differences.hpp"
#include "judge/library_calls.hpp"
#include "judge/overview.hpp"
#include "judge/pacing.hpp"
#include "judge/who.hpp"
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
  // By the kind of activity, its call, the place, the program, and whether it is a culprit.
  std::map<std::tuple<std::string, std::string, std::optional<model::Place>, std::string, bool>, size_t> by_place;
  // Most ranks are just like some earlier one, which spares describing them.
  using Looks = std::tuple<Activity, std::string_view, const model::Wait*, const model::Frame*, std::string_view, bool>;
  std::map<Looks, size_t> by_looks;
  auto known = by_looks.end();
  std::unordered_set<size_t> hosts_met;  // by group and node
  const Threads chosen = representatives(part, diagnosis.blamed);
  for (const ThreadView* thread : chosen) {
    const bool is_rank = part.is_world() && thread->rank() >= 0;
    const bool culprit = accuse && (is_rank ? culprits.ranks.contains(thread->rank())
                                            : std::find(culprits.pids.begin(), culprits.pids.end(),
                                                        thread->process->pid) != culprits.pids.end());
    const model::Wait* wait = thread->activity == Activity::waiting ? &thread->wait() : nullptr;
    const Looks looks{thread->activity, thread->call, wait, thread->own, thread->process->program, culprit};
    bool is_new = false;
    if (known == by_looks.end() || known->first != looks) std::tie(known, is_new) = by_looks.try_emplace(looks);
    if (is_new) {
      const auto where = place_of(*thread);
      const Observation activity = activity_of(*thread);
      const auto* call = std::get_if<std::string>(&activity["call"]);
      known->second =
          by_place
              .try_emplace({activity.kind, call == nullptr ? "" : *call, where, thread->process->program, culprit},
                           groups.size())
              .first->second;
      if (known->second == groups.size()) {
        groups.push_back({{},
                          {},
                          thread->process->program,
                          {},
                          activity,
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
      groups.push_back({.ranks = model::RankSet::of(side.first),
                        .hosts = side.second,
                        .activity = {"has-ended"},
                        .culprit = culprit});
  }
  if (!part.unseen.empty()) {
    const bool lost = accuse && diagnosis.finding.cause == model::Cause::node_lost;
    groups.push_back({.ranks = part.unseen,
                      .hosts = lost ? culprits.hosts : std::vector<std::string>(),
                      .activity = {"is-unseen"},
                      .culprit = lost});
  }
  for (model::Group& group : groups) group.hosts = model::sorted_hosts(std::move(group.hosts));
  std::stable_sort(groups.begin(), groups.end(), [](const auto& a, const auto& b) {
    return a.ranks.size() + a.pids.size() > b.ranks.size() + b.pids.size();
  });
  return groups;
}

// Where the chain of waiting leads through a DataLoader's worker.
void add_loader(const PartView& part, const ThreadView& root, model::Verdict& verdict) {
  for (const ThreadView* thread : part.threads) {
    if (thread->role() != model::WorkerRole::awaits_a_batch) continue;
    for (const ThreadView* worker : part.graph.busy_workers_of(*thread)) {
      if (worker->node != root.node ||
          (worker->process != root.process && !part.graph.descends_from(root, worker->process->pid)))
        continue;
      verdict.observations.insert(verdict.observations.begin() + 1,
                                  {"waits-for-loader",
                                   {{"who", who({thread})},
                                    {"where", place_of(*thread)},
                                    {"worker", model::worker_number_of(**worker->stack)},
                                    {"pid", worker->process->pid},
                                    {"activity", activity_of(*worker)},
                                    {"worker_where", place_of(*worker)}}});
      return;
    }
  }
}

// A rank that has raised stands nowhere in the script any more, but its traceback tells where it did.
void add_exception(const PartView& part, model::Verdict& verdict) {
  if (verdict.cause != model::Cause::rank_exited) return;
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Output& output : node.outputs) {
      for (const auto& [rank, place] : output.raised_at) {
        if (output.task != part.key.task || !verdict.culprits.ranks.contains(rank)) continue;
        verdict.where = place;
        return verdict.add({"raised-exception", {{"rank", rank}, {"where", place}}});
      }
    }
  }
}

// The sender of an unmatched message stands in MPI_Finalize by now.
void add_line_of_send(const PartView& part, model::Verdict& verdict) {
  const Observation& lead = verdict.observations.front();
  if (lead.kind != "message-unmatched") return;
  const auto receiver = static_cast<model::Rank>(std::get<int64_t>(lead["rank"]));
  const ThreadView* sender = part.leads[std::get<int64_t>(lead["peer"])];
  if (sender == nullptr || !sender->process->last_sends || !part.leads[receiver]->process->mpi) return;
  for (const model::LastSend& send : *sender->process->last_sends) {
    const model::Frame* own = model::own_frame(*send.caller);
    const auto is_on_its_comm = [&](const model::Operation& op) { return op.waiter != 0 && op.comm == send.comm; };
    if (send.peers.contains(receiver) && own != nullptr && own->place.line != 0 &&
        std::ranges::any_of(part.leads[receiver]->process->mpi->ops, is_on_its_comm))
      return verdict.add(
          {"last-sent-at", {{"rank", sender->rank()}, {"peer", receiver}, {"where", model::place_of(*own)}}});
  }
}

// Building with -g helps only where the place is in compiled code.
void add_lack_of_lines(const Diagnosis& diagnosis, model::Verdict& verdict) {
  if (verdict.where && verdict.where->line != 0) return;
  for (const ThreadView* thread : diagnosis.blamed) {
    const std::string_view language = thread->stack == nullptr ? "" : model::unread_language_of(**thread->stack);
    if (!language.empty()) return verdict.add({"lines-unread", {{"language", language}}});
  }
  const auto is_packaged = [](const ThreadView* thread) {
    return thread->own != nullptr &&
           (model::starts_with_any(thread->own->module.path,
                                   {"/usr/", "/lib", "/bin/", "/sbin/", "/opt/", "/cvmfs/"}) ||
            model::contains_any(thread->own->module.path, {"/envs/", "conda", "/site-packages/", "/spack/opt/"}));
  };
  if (verdict.where && std::ranges::none_of(diagnosis.blamed, is_packaged)) verdict.add({"no-source-lines"});
}

// Who else is held up, which is what the user saw from outside.
void add_waiters(const PartView& part, const Diagnosis& diagnosis, model::Verdict& verdict) {
  const model::RankSet waiting = part.waiting_ranks.without(verdict.culprits.ranks);
  const ThreadView* example = waiting.empty() ? nullptr : part.leads[waiting.front()];
  if (example != nullptr && !(part.domain.finding && part.domain.finding->cause == verdict.cause)) {
    verdict.add({"others-only-wait",
                 {{"ranks", waiting},
                  {"spinning", example->snapshot->cpu + example->snapshot->kept_waiting > 0.5},
                  {"activity", activity_of(*example)},
                  {"where", place_of(*example)},
                  {"runtime", only_if(part.runtime != model::Runtime::mpi, model::name_of(part.runtime))}}});
  }
  const Threads unranked = PartView::select(part.threads, [&](const ThreadView& thread) {
    return !part.is_world() && thread.is_main() && thread.activity == Activity::in_collective &&
           std::ranges::count(diagnosis.blamed, &thread) == 0;
  });
  if (!unranked.empty())
    verdict.add({"others-wait-in-collective",
                 {{"who", who(unranked)}, {"call", unranked[0]->call}, {"where", place_of(*unranked[0])}}});
  if (diagnosis.blamed.empty()) return;
  const ThreadView& root = *diagnosis.blamed[0];
  add_loader(part, root, verdict);
  if (part.is_world() && is_a_ranks_child(root)) {
    const ThreadView* itself = static_cast<size_t>(root.rank()) < part.leads.size() ? part.leads[root.rank()] : nullptr;
    const bool is_there = itself != nullptr && itself->process != root.process;
    verdict.add({"child-of-rank", {{"rank", root.rank()}, {"where", is_there ? place_of(*itself) : std::nullopt}}});
  }
  for (const ThreadView& other : part.graph.threads_of(*root.node, root.process->pid)) {
    if (verdict.cause == model::Cause::lock || !other.waits_in(model::WaitKind::mutex) ||
        other.wait().owner != root.snapshot->tid)
      continue;
    verdict.add({"holds-awaited-mutex", {{"waiter", which_thread(other)}, {"where", place_of(other)}}});
    break;
  }
  for (const ThreadView* other : part.threads) {
    if (verdict.cause == model::Cause::lock || !other->waits_in(model::WaitKind::file_lock) ||
        other->wait().owner != root.process->pid)
      continue;
    verdict.add({"holds-awaited-file-lock", {{"path", other->wait().path}, {"waiter", who({other})}}});
    break;
  }
  if (root.snapshot->holds_gil &&
      std::ranges::any_of(part.graph.threads_of(*root.node, root.process->pid), waits_for_the_gil))
    verdict.add({"holds-gil", {{"who", which_thread(root)}}});
}

void add_telling_difference(model::Verdict& verdict) {
  if (verdict.differences.empty() ||
      (verdict.cause != model::Cause::collective_mismatch && verdict.cause != model::Cause::deadlock))
    return;
  for (const std::string_view sort : {"ranks-per-node", "cpu-affinity", "executable", "library:", "env:"}) {
    const auto is_of_it = [&](const auto& difference) { return difference.attribute.starts_with(sort); };
    if (std::ranges::any_of(verdict.differences, is_of_it))
      return verdict.add({"difference-suspected", {{"attribute", sort.substr(0, sort.find(':'))}}});
  }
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
  name_the_library_call(verdict);
  name_the_runtimes_lock(assessment.diagnosis, verdict);
  add_waiters(part, assessment.diagnosis, verdict);
  add_waits(part, verdict);
  verdict.differences = find_differences(part, verdict.culprits.ranks);
  add_telling_difference(verdict);
  add_exception(part, verdict);
  add_line_of_send(part, verdict);
  add_lack_of_lines(assessment.diagnosis, verdict);
  add_last_words(part.evidence, part.key.task, verdict);
}

void add_ruling(const model::Evidence& evidence, const std::string& task, const std::optional<model::Ground>& ground,
                const std::optional<model::Veto>& veto, model::Observations& observations) {
  const model::Rules& rules = evidence.rules;
  if (const auto limit = silence_limit(rules, evidence.paces, task); limit && ground == model::Ground::users_word)
    observations.push_back(
        {"past-max-silence",
         {{"limit", *limit}, {"learned", rules.learns}, {"from_tasks", !task.empty() && limit != rules.max_silence}}});
  if (veto && veto->reason == model::VetoReason::ancestor_timer)
    observations.push_back({"under-a-timer", {{"ancestor", veto->who}, {"option", veto->what}}});
  if (veto && veto->reason == model::VetoReason::background_loop) observations.push_back(veto->what);
}

std::vector<model::Quote> last_words_of(const model::Evidence& evidence, const std::string& task) {
  constexpr size_t most_lines = 5;
  std::vector<model::Quote> quotes;
  // By their lines, since tee writes the same to two files.
  std::set<std::vector<std::string>> quoted;
  for (const model::Node& node : evidence.nodes) {
    for (const model::Output& output : node.outputs) {
      if (output.task != task || quotes.size() + output.last_error.size() > most_lines ||
          !quoted.insert(output.last_error).second)
        continue;
      for (const auto& line : output.last_error) quotes.push_back({output.path, 0, line});
    }
  }
  return quotes;
}

void add_last_words(const model::Evidence& evidence, const std::string& task, model::Verdict& verdict) {
  if (verdict.quotes.empty()) verdict.quotes = last_words_of(evidence, task);
  if (!verdict.quotes.empty()) verdict.add({"error-in-output"});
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
    verdict.add({"nodes-out-of-view", {{"hosts", Hosts{hosts}}}});
  verdict.unseen.insert(verdict.unseen.end(), unseen.begin(), unseen.end());
}

}  // namespace hangdog::judge
