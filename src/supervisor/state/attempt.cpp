#include "supervisor/state/attempt.hpp"

#include <algorithm>
#include <csignal>

#include "supervisor/state/transitions.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// An agent that is there before its ranks can be let in by them. The job waits no longer than this for that.
constexpr Seconds wait_for_agents{0.3};
// A short job need not trouble the scheduler at all.
constexpr Seconds first_limit_check{1};
// Twice what Slurm waits by default between SIGTERM and SIGKILL. A job that lives longer has been spared.
constexpr Seconds time_to_be_ended{60};

// Takes in what has happened, and decides nothing.
void record(Attempt& attempt, Event& event, Actions& actions) {
  Observer& observer = attempt.observer;
  if (const auto host = observer.hear(event, actions)) {
    const auto tell_its_ending = [&](auto& phase) {
      if constexpr (requires { phase.ending; }) phase.ending.hear(*host, std::get<Received>(event).message);
    };
    std::visit(tell_its_ending, attempt.phase);
  } else if (const auto* tick = std::get_if<Tick>(&event)) {
    if (attempt.outcome.began == 0) attempt.outcome.began = tick->wall_clock;
    attempt.until_limit_check -= tick->passed;
  } else if (const auto* started = std::get_if<CommandStarted>(&event)) {
    attempt.watch.root = started->pid;
    observer.agents.watch(attempt.watch, actions);
  } else if (const auto* failed = std::get_if<CommandFailed>(&event)) {
    attempt.outcome = {failed->status};
    attempt.phase = Finished{};
  } else if (const auto* exited = std::get_if<CommandExited>(&event)) {
    attempt.exit = exited->exit;
  } else if (const auto* signal = std::get_if<SignalSeen>(&event)) {
    attempt.signals.insert(signal->number);
    if (signal->number == SIGTERM && !observer.job.scheduler.empty()) {
      attempt.being_ended_until = observer.clock() + time_to_be_ended;
      observer.agents.expect_silence(time_to_be_ended);
    }
  } else if (const auto* match = std::get_if<PatternMatched>(&event)) {
    observer.pacing.match_all(match->advanced, match->value);
  } else if (const auto* time = std::get_if<TimeLeftKnown>(&event)) {
    observer.job.time_left = time->left;
    attempt.answer = std::move(event);
  } else if (std::holds_alternative<TaskListRead>(event) || std::holds_alternative<LastWordsRead>(event)) {
    attempt.answer = std::move(event);
  }
}

std::optional<Next> advance(const Turn& /*turn*/, Finished& /*phase*/) { return std::nullopt; }

}  // namespace

Attempt::Attempt(RunOptions options, Agents& agents, model::Job job, link::Watch watch, uint32_t number)
    : options(std::move(options)),
      watch(std::move(watch)),
      observer(agents, this->options.rules, std::move(job), number),
      looks(observer.rules),
      deadline(wait_for_agents),
      until_limit_check(first_limit_check) {}

bool Attempt::told_to_end() const { return std::ranges::any_of(signals, asks_to_end); }

bool Attempt::has_lost_tasks() const {
  const bool succeeded = exit && exit->shell_status() == 0;
  return observer.tasks.has_ended_any() && !(succeeded && observer.tasks.has_made_up_for_them(observer.job.command));
}

Seconds Attempt::longest_sleep() const {
  const Seconds tick = tick_of(observer.rules);
  return deadline > observer.clock() ? std::min(tick, deadline - observer.clock()) : tick;
}

void Turn::note(model::EventKind kind, std::string text) const {
  note_progress();
  act(NoteEvent{kind, std::move(text)});
}

Actions step(Attempt& attempt, Event event) {
  Actions actions;
  const bool has_caught_up = std::holds_alternative<CaughtUp>(event);
  record(attempt, event, actions);
  if (!has_caught_up) return actions;
  const Turn turn{attempt, attempt.observer, actions};
  while (auto next = std::visit([&](auto& phase) { return advance(turn, phase); }, attempt.phase)) {
    attempt.phase = std::move(next->phase);
    attempt.deadline = attempt.observer.clock() + next->limit;
    attempt.answer.reset();
    if (attempt.is_finished()) sum_up(attempt);
  }
  return actions;
}

void sum_up(Attempt& attempt) {
  Outcome& outcome = attempt.outcome;
  const model::Exit exit = attempt.exit.value_or(model::Exit{});
  outcome.job = attempt.observer.job;
  outcome.traces = std::move(attempt.observer.traces);
  outcome.was_ended = attempt.ended_the_job || attempt.has_lost_tasks();
  outcome.longest_silence = attempt.observer.pacing.longest_silence();
  outcome.status = outcome.was_ended ? ended_a_hang : exit.shell_status();
  if (!outcome.was_ended || (!attempt.ended_the_job && attempt.signals.contains(SIGINT))) outcome.signal = exit.signal;
}

}  // namespace hangdog::supervisor
