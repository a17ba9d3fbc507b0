#include "logs/explain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "logs/claims.hpp"
#include "logs/meanings.hpp"
#include "logs/sequence.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

using model::Cause;
using model::State;
using model::Verdict;

constexpr size_t most_followers = 4;
constexpr size_t most_culprit_ranks = 100000;
constexpr const char* watch_it =
    "Run it under `hangdog run`, which sees where each process stands before the job is ended.";

const Event* find_kind(const std::vector<Event>& events, Kind kind) {
  const auto found = std::ranges::find(events, kind, &Event::kind);
  return found == events.end() ? nullptr : &*found;
}

void add_first_failure(Verdict& verdict, const Sequence& sequence, const Standings& standings) {
  const Event& first = *sequence.first;
  const Meaning& meaning = meaning_of(first.kind);
  verdict.state = meaning.state;
  verdict.cause = meaning.cause;
  verdict.summary = model::capitalised(clause(first)) + ".";
  std::string source = cite(verdict, first.quote);
  for (const model::Quote& quote : sequence.sources) source += cite(verdict, quote);
  for (const model::Quote& quote : first.context) cite(verdict, quote);
  replace_all(source, ") (", ", ");
  // The rank that gave up first is one of those that waited.
  if (first.kind != Kind::collective_timeout)
    verdict.facts.push_back(fmt::format("First failure: {}{}.", clause(first), source));
  if (!first.advice.empty() || *meaning.advice != 0)
    verdict.advice.push_back(first.advice.empty() ? meaning.advice : first.advice);
  if (*meaning.unseen != 0) verdict.unseen.emplace_back(meaning.unseen);
  if (sequence.across_files)
    verdict.unseen.emplace_back(
        "The order of failures in different files. The one that can explain the others is put first.");

  const auto gave_up = [](const Event& event) { return is_failure(event.kind) && event.kind != Kind::error; };
  if (first.kind == Kind::error && (sequence.is_retold || std::ranges::any_of(sequence.later, gave_up))) {
    verdict.state = State::crashed;
    verdict.cause = Cause::rank_exited;
  }

  model::Culprits& culprits = verdict.culprits;
  // The words before a crash may be those of a rank that only missed the dead one.
  if (const Event* crash = find_kind(sequence.later, Kind::crash);
      first.kind == Kind::error && crash != nullptr && crash->signal != SIGABRT) {
    verdict.cause = Cause::crash;
    for (const Event& event : sequence.later) {
      if (event.kind != Kind::crash || event.signal != crash->signal) continue;
      if (culprits.ranks.empty() && event.ranks.size() <= most_culprit_ranks) culprits.ranks = event.ranks;
      if (culprits.hosts.empty()) culprits.hosts = event.hosts;
    }
    return;
  }
  if (first.kind == Kind::collective_timeout) {
    add_holdups(verdict, standings);
    verdict.facts.push_back(
        fmt::format("The first message of a time-out is at {}.", source.substr(2, source.size() - 3)));
    return;
  }
  if (first.kind == Kind::rendezvous) return;
  if (first.kind != Kind::peer_gone) {
    if (first.ranks.size() <= most_culprit_ranks) culprits.ranks = first.ranks;
    culprits.hosts = first.hosts;
    if (first.pid) culprits.pids = {*first.pid};
  }
  if (!first.peer.empty()) culprits.hosts.push_back(first.peer);
  if (first.peer_rank >= 0) culprits.ranks.add(*first.peer_rank);
  if (first.kind == Kind::node_lost && first.hosts.empty()) {
    verdict.unseen.emplace_back(
        "Which node failed. The one in Slurm's CANCELLED line only printed the message; `sacct -o FailedNode` may "
        "know.");
  }
}

// Dumps with no word of a time-out beside them.
void add_dumps(Verdict& verdict, const Standings& standings) {
  add_holdups(verdict, standings);
  if (!verdict.cause) {
    verdict.summary = "The dumps show no rank waiting or behind.";
    return;
  }
  verdict.state = State::suspect;
  verdict.unseen.emplace_back(
      "Whether the job stood still. Dumps of a running job, taken moments apart, can look the same.");
}

// Under torchrun, each of srun's tasks is a launcher with ranks of its own.
void tell_tasks_from_ranks(std::vector<Event>& events) {
  const auto is_of_torchrun = [](const Event& event) {
    return model::contains(event.quote.text, "local_rank: ") ||
           model::contains(event.detail, "torch.distributed.elastic");
  };
  if (std::ranges::none_of(events, is_of_torchrun)) return;
  for (Event& event : events) {
    if (model::contains(event.quote.text, "srun: error: ")) event.ranks = {};
  }
}

// Where several nodes complain of the same one, that one is implicated and they are not.
void narrow_to_shared_peer(Verdict& verdict, const std::vector<Event>& events) {
  std::set<std::string> peers;
  std::set<std::string> complainers;
  for (const Event& event : events) {
    if (event.kind != Kind::network || event.peer.empty()) continue;
    peers.insert(event.peer);
    complainers.insert(event.hosts.begin(), event.hosts.end());
  }
  if (peers.size() != 1 || complainers.size() < 2) return;
  verdict.culprits = {.hosts = {*peers.begin()}};
  verdict.facts.push_back(fmt::format("{} all got no answer from the same node, {}.",
                                      model::capitalised(model::named_hosts({complainers.begin(), complainers.end()})),
                                      *peers.begin()));
}

void add_followers(Verdict& verdict, const Sequence& sequence) {
  std::vector<std::pair<const Event*, size_t>> kinds;
  for (const Event& event : sequence.later) {
    if (verdict.state == State::hung && event.kind == Kind::collective_timeout) continue;
    const auto same = std::ranges::find_if(
        kinds, [&](const auto& kind) { return kind.first->what == event.what && kind.first->signal == event.signal; });
    if (same != kinds.end()) {
      ++same->second;
    } else if (kinds.size() < most_followers) {
      kinds.emplace_back(&event, 0);
    }
  }
  const auto came_before = [&](const Event& event) {
    return sequence.first && event.quote.file == sequence.first->quote.file &&
           event.quote.line < sequence.first->quote.line;
  };
  for (const auto& [event, more] : kinds) {
    verdict.facts.push_back(
        fmt::format("{}: {}{}{}.",
                    came_before(*event)                 ? "Before that"
                    : sequence.first || sequence.ending ? "Followed"
                                                        : "Also",
                    clause(*event), cite(verdict, event->quote),
                    more > 0 ? fmt::format(", and {} more like it", model::with_commas(more)) : ""));
  }
}

void add_ending(Verdict& verdict, const Event& ending) {
  verdict.facts.push_back(model::capitalised(clause(ending)) + cite(verdict, ending.quote) + ".");
  verdict.summary +=
      verdict.summary.empty() ? model::capitalised(clause(ending)) + "." : fmt::format(" Later {}.", clause(ending));
  if (ending.kind == Kind::time_limit) verdict.state = State::timed_out;
  if (verdict.cause) return;
  if (ending.kind == Kind::time_limit) verdict.cause = Cause::unknown;
  if (ending.kind == Kind::preempted)
    verdict.advice.emplace_back("Nothing points at your program. Submit it again, from a checkpoint if it has one.");
  if (ending.kind >= Kind::cancelled) verdict.unseen.emplace_back("Who or what cancelled it, and why.");
}

void add_farms(Verdict& verdict, const std::vector<Farm>& farms) {
  for (const Farm& farm : farms) {
    if (const std::string sentence = add_farm(verdict, farm); !sentence.empty())
      verdict.summary += (verdict.summary.empty() ? "" : " ") + sentence;
  }
  if (verdict.cause || !verdict.culprits.tasks.empty()) return;
  for (const Farm& farm : farms) {
    for (const auto& [number, failed] : farm.failed) {
      if (failed.signal == 0) continue;
      verdict.state = State::crashed;
      verdict.cause = Cause::crash;
      verdict.culprits.tasks.add(number);
    }
  }
}

model::FarmRecord finished_tasks(const std::vector<Farm>& farms) {
  model::FarmRecord record;
  for (const Farm& farm : farms) {
    // Those that timed out are listed as ended.
    const auto listed =
        std::ranges::count_if(farm.open, [&](const auto& task) { return farm.finished.contains(task.first); });
    record.finished += static_cast<int32_t>(farm.finished.size() - listed);
    for (const auto& [number, run] : farm.first_finished)
      record.first_finished.emplace_back(model::Task{.number = number, .command = run.first}, run.second);
  }
  return record;
}

// Where no failure and no scheduler has said how it ended.
void add_open_end(Verdict& verdict, const std::vector<Event>& events, bool has_farm) {
  const bool tasks_left = !verdict.tasks.empty();
  const Event* word = find_kind(events, Kind::success);
  if (word == nullptr) word = find_kind(events, Kind::running);
  if (word != nullptr) {
    verdict.facts.push_back(model::capitalised(clause(*word)) + cite(verdict, word->quote) + ".");
    if (verdict.summary.empty())
      verdict.summary = model::capitalised(clause(*word)) + ", and the logs show no failure.";
    if (word->kind == Kind::success) return;
  }
  if (verdict.state == State::crashed) return;
  verdict.unseen.emplace_back(
      "How the job ended, or whether it still runs. Add its error file, or the output of `sacct -P -j JOBID`.");
  if (tasks_left || !has_farm) verdict.state = word != nullptr && !tasks_left ? State::moving : State::suspect;
  if (verdict.summary.empty())
    verdict.summary = has_farm ? "Every task in the log finished." : "The logs show no failure, and no end of the job.";
}

}  // namespace

std::string cite(Verdict& verdict, model::Quote quote) {
  std::string place = fmt::format(" ({}:{})", quote.file, quote.line);
  const auto same = [&](const model::Quote& other) { return other.file == quote.file && other.line == quote.line; };
  if (std::ranges::none_of(verdict.quotes, same)) {
    quote.text = model::printable(quote.text);
    verdict.quotes.push_back(std::move(quote));
  }
  return place;
}

Explanation explain(const Reading& reading) {
  Explanation explanation;
  Verdict& verdict = explanation.verdict;
  verdict.state = State::finished;
  std::vector<Event> events = reading.events;
  tell_tasks_from_ranks(events);
  std::set<std::string> jobs;
  for (const Event& event : events) {
    if (!event.job.empty()) jobs.insert(event.job);
  }
  if (jobs.size() == 1) explanation.job = *jobs.begin();
  const auto* accounted = job_in_question(reading, explanation.job);
  if (accounted != nullptr) {
    explanation.job = model::printable(accounted->second.id);
    explanation.hosts = model::expand_hosts(accounted->second.nodes).value_or(explanation.hosts);
    for (Event& event : accounted_events(accounted->first, accounted->second)) events.push_back(std::move(event));
  }

  const Sequence sequence = put_in_sequence(events);
  if (sequence.first) add_first_failure(verdict, sequence, reading.standings);
  if (const bool dumped = !reading.standings.dumped.empty(); dumped && !sequence.first) {
    add_dumps(verdict, reading.standings);
  } else if (dumped && sequence.first->kind != Kind::collective_timeout) {
    Verdict by_dumps;
    add_dumps(by_dumps, reading.standings);
    verdict.facts.push_back("From the dumps: " + by_dumps.summary);
  }
  if (verdict.cause == Cause::network) narrow_to_shared_peer(verdict, events);
  add_declared_deaths(verdict, events);
  if (sequence.ending) add_ending(verdict, *sequence.ending);
  add_followers(verdict, sequence);
  if (const Event* stuck = find_kind(events, Kind::unkillable)) {
    verdict.facts.push_back(model::capitalised(clause(*stuck)) + cite(verdict, stuck->quote) + ".");
    verdict.culprits.hosts.insert(verdict.culprits.hosts.end(), stuck->hosts.begin(), stuck->hosts.end());
  }
  // Tasks that a failed node or launcher cut short do not implicate their own hosts.
  const std::vector<std::string> implicated = verdict.culprits.hosts;
  add_farms(verdict, reading.tasks.farms);
  explanation.farm = finished_tasks(reading.tasks.farms);
  verdict.culprits.hosts = model::sorted_hosts(implicated.empty() ? verdict.culprits.hosts : implicated);
  if (!sequence.first && !sequence.ending) add_open_end(verdict, events, !reading.tasks.farms.empty());
  if (const Event* success = find_kind(events, Kind::success); success != nullptr && sequence.first) {
    verdict.facts.push_back(fmt::format("All the same, {}{}.", clause(*success), cite(verdict, success->quote)));
  }
  if (const std::string usage = accounted != nullptr ? usage_of(accounted->second) : ""; !usage.empty()) {
    verdict.facts.push_back(usage + cite(verdict, {accounted->first, accounted->second.line, accounted->second.row}) +
                            ".");
  }

  if (!verdict.cause && !verdict.culprits.tasks.empty()) verdict.cause = Cause::unknown;
  if (verdict.cause == Cause::unknown && !sequence.first && verdict.culprits.ranks.empty()) {
    verdict.unseen.insert(
        verdict.unseen.begin(),
        verdict.culprits.tasks.empty()
            ? "Whether the job hung or only needed more time."
            : "Whether the unfinished tasks hung or only needed more time, and where in the code they were.");
    verdict.advice.emplace_back("See when the output files last changed (ls -l): long before the end means a hang.");
    verdict.advice.emplace_back(watch_it);
  }
  if (jobs.size() > 1) {
    verdict.unseen.push_back(
        fmt::format("These files speak of {}, and were read as one. Give one job's files at a time.",
                    model::counted(jobs.size(), "job")));
  } else if (accounted == nullptr && !reading.accounted.empty()) {
    verdict.unseen.push_back(fmt::format("sacct's output has no row for job {}.", explanation.job));
  } else if (jobs.empty() && reading.accounted.size() > 1) {
    verdict.unseen.push_back(fmt::format(
        "sacct lists several runs, and this is about job {} alone. `hangdog history --import` compares them all.",
        explanation.job));
  }
  verdict.unseen.insert(verdict.unseen.end(), reading.remarks.begin(), reading.remarks.end());
  return explanation;
}

}  // namespace hangdog::logs
