#include "logs/sequence.hpp"

#include <algorithm>
#include <csignal>
#include <map>

#include "logs/patterns.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

bool same_process(const Event& a, const Event& b) {
  if (!a.ranks.empty() && !b.ranks.empty())
    return a.ranks.contains(b.ranks.front()) || b.ranks.contains(a.ranks.front());
  if (a.pid && b.pid && a.pid != b.pid) return false;
  return a.hosts.empty() || b.hosts.empty() || a.hosts == b.hosts;
}

// A death is reported by the launcher or the scheduler, later than the complaints of those who missed the dead.
bool explains(const Event& later, const Event& earlier) {
  const bool machine = later.kind == Kind::node_lost || later.kind == Kind::memory;
  const bool death = later.kind == Kind::crash && later.signal != SIGABRT;
  if (earlier.kind == Kind::exit) {
    return machine || (later.kind < Kind::exit && same_process(later, earlier)) || death;
  }
  if (earlier.kind == Kind::killed || earlier.kind == Kind::peer_gone)
    return later.kind < earlier.kind || (later.kind == Kind::killed && earlier.kind != later.kind);
  // Only the store's own process knows how many came.
  if (earlier.kind == Kind::rendezvous)
    return machine || death || (later.kind == Kind::rendezvous && earlier.detail.empty() && !later.detail.empty());
  if (earlier.kind == Kind::collective_timeout || earlier.kind == Kind::declared_dead)
    return machine || death || later.kind == Kind::gpu;
  if (earlier.kind == Kind::network || earlier.kind == Kind::mpi_error)
    return machine || (death && !same_process(later, earlier)) ||
           // MPICH's error stack ends in what the network said.
           (earlier.kind == Kind::mpi_error && later.kind == Kind::network &&
            later.quote.line < earlier.quote.line + 12 && same_process(later, earlier));
  if (earlier.kind == Kind::error) return machine;
  // A traceback is printed before its last line, which may name the real trouble.
  if (earlier.kind == Kind::exception) return later.kind < Kind::crash && same_process(later, earlier);
  return false;
}

// PyTorch's launchers raise these when a worker has failed, and its watchdog throws to end the process.
bool only_passes_on(const Event& event) {
  return event.kind == Kind::exception &&
         model::contains_any(
             event.detail, {"torch.distributed.elastic.multiprocessing.", "torch.multiprocessing.spawn.", "c10::Dist"});
}

// Whether `other` tells of the same process's end as `first`, and so may say who it was.
bool retells(const Event& other, const Event& first) {
  if (!same_process(other, first)) return false;
  if (first.kind == Kind::rendezvous) return other.what == first.what;
  if (first.kind == Kind::network && other.kind == Kind::mpi_error && other.quote.line < first.quote.line) return true;
  if (other.kind == first.kind)
    return other.signal == first.signal && (first.kind != Kind::error || other.what == first.what);
  if (other.quote.file == first.quote.file && other.quote.line == first.quote.line) return true;
  if (first.kind == Kind::memory) return other.kind == Kind::killed && other.ranks.size() <= 1;
  if (first.kind == Kind::node_lost || first.kind >= Kind::hang) return false;
  const bool gave_up =
      other.kind == Kind::abort || other.kind == Kind::exit || (other.kind == Kind::crash && other.signal == SIGABRT);
  return gave_up && first.kind != Kind::crash && other.ranks.size() == 1;
}

bool complete_from(Event& first, const Event& other) {
  const bool adds = (first.ranks.empty() && !other.ranks.empty()) || (first.hosts.empty() && !other.hosts.empty()) ||
                    (first.peer.empty() && !other.peer.empty());
  if (first.ranks.empty()) first.ranks = other.ranks;
  if (first.hosts.empty()) first.hosts = other.hosts;
  if (first.peer.empty()) first.peer = other.peer;
  if (!first.pid) first.pid = other.pid;
  return adds;
}

// A request for a step that was never granted is a failure to launch.
std::optional<Event> step_never_created(const std::vector<Event>& events) {
  std::optional<Event> waiting;
  for (const Event& event : events) {
    if (event.kind == Kind::step_waiting && !waiting) waiting = event;
    if (event.kind == Kind::step_created && waiting && waiting->quote.file == event.quote.file) waiting.reset();
  }
  if (waiting) waiting->kind = Kind::launch;
  return waiting;
}

}  // namespace

Sequence put_in_sequence(const std::vector<Event>& events) {
  Sequence sequence;
  std::map<std::string, int64_t> ended_at;
  for (const Event& event : events) {
    if (!is_ending(event.kind)) continue;
    if (!sequence.ending || event.kind < sequence.ending->kind) sequence.ending = event;
    if (event.kind != Kind::step_cancelled) ended_at.emplace(event.quote.file, event.quote.line);
  }
  const bool stopped = sequence.ending && sequence.ending->kind != Kind::step_cancelled;
  const auto is_effect_of_ending = [&](const Event& event) {
    if (!stopped || event.kind == Kind::node_lost || event.kind == Kind::memory) return false;
    // The scheduler's signal may reach a rank before its message reaches the file.
    if (event.kind == Kind::killed || event.kind == Kind::peer_gone || (event.kind == Kind::exit && event.code > 128))
      return true;
    const auto found = ended_at.find(event.quote.file);
    return found == ended_at.end() ? event.kind == Kind::exit : event.quote.line > found->second;
  };

  const bool cause_is_told = std::ranges::any_of(events, [&](const Event& event) {
    return (event.kind <= Kind::rendezvous || event.kind == Kind::killed) && !only_passes_on(event) &&
           !is_effect_of_ending(event);
  });

  std::map<std::string, const Event*> firsts;
  for (const Event& event : events) {
    if (cause_is_told && only_passes_on(event)) continue;
    if (!is_failure(event.kind) || is_effect_of_ending(event)) continue;
    if (sequence.ending && event.kind == Kind::killed) continue;
    const Event*& first = firsts[event.quote.file];
    if (first == nullptr || explains(event, *first)) first = &event;
  }
  const Event* first = nullptr;
  for (const auto& [file, candidate] : firsts) {
    if (first != nullptr && first->kind != candidate->kind) sequence.across_files = true;
    // A crash of the process that reported a fault comes after that report, wherever each was written.
    const auto weight = [](const Event* event) {
      return event->kind == Kind::crash && event->signal == SIGABRT ? Kind::declared_dead : event->kind;
    };
    if (first == nullptr || weight(candidate) < weight(first) ||
        (first->kind == Kind::rendezvous && candidate->kind == first->kind && explains(*candidate, *first)))
      first = candidate;
  }
  const auto waiting = step_never_created(events);
  if (waiting && (first == nullptr || first->kind >= Kind::exit || first->kind == Kind::launch)) first = &*waiting;
  // It ends a job with signals, which the launcher reports before the verdict is printed.
  const auto verdict = std::ranges::find(events, hangdogs_verdict, &Event::what);
  if (verdict != events.end()) first = &*verdict;
  if (first != nullptr) sequence.first = *first;

  bool others_ended = false;
  for (const Event& event : events) {
    if (&event == first || only_passes_on(event) || (!is_failure(event.kind) && event.kind != Kind::clean_up)) continue;
    const bool usable = first != nullptr && !is_effect_of_ending(event) &&
                        (!others_ended || event.kind == first->kind || !sequence.first->ranks.empty());
    if (usable && retells(event, *sequence.first)) {
      sequence.is_retold = true;
      if (complete_from(*sequence.first, event)) sequence.sources.push_back(event.quote);
      continue;
    }
    others_ended |= event.kind == Kind::exit || event.kind == Kind::abort;
    sequence.later.push_back(event);
  }
  if (sequence.first && !stopped) sequence.ending.reset();
  return sequence;
}

}  // namespace hangdog::logs
