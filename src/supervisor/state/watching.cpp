// While the job runs: when to look, and at what.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "supervisor/state/transitions.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// Over which a light look measures CPU shares.
constexpr Seconds light_window{0.1};
// Time enough for a look and its report.
constexpr Seconds shortly_before_the_limit{15};
// The limit is asked for again as it nears, since it may have been raised; but the scheduler serves many jobs.
constexpr Seconds least_between_limit_checks{10};
constexpr Seconds most_between_limit_checks{600};

bool is_among(const std::vector<std::string>& tasks, const std::string& task) {
  return std::ranges::find(tasks, task) != tasks.end();
}

void tell_of_no_match(const Turn& turn) {
  if (turn.attempt.told_of_no_match || !turn.observer.pacing.lacks_a_match()) return;
  turn.attempt.told_of_no_match = true;
  turn.act(
      Say{fmt::format("--progress has had no match for {}; until it has, any reading, writing or message is progress",
                      model::spoken(turn.observer.rules.shortest_limit()))});
}

void take_up_the_learned_limits(const Turn& turn) {
  Observer& observer = turn.observer;
  if (!observer.rules.learns) return;
  observer.pacing.set_siblings_limits([&](const std::string& task) {
    const auto limit = observer.tasks.learned_limit(task, observer.rules);
    if (limit && !observer.rules.max_silence && !std::exchange(turn.attempt.told_of_siblings, true)) {
      turn.act(
          Say{fmt::format("--max-silence auto sets the limit for a task at {}, from those of its kind that have "
                          "finished; later ones may raise it",
                          model::spoken(*limit))});
    }
    return limit;
  });
}

Next look_if_due(const Turn& turn) {
  Attempt& attempt = turn.attempt;
  tell_of_the_recorder(turn);
  tell_of_no_match(turn);
  take_up_the_learned_limits(turn);
  // Processes that are winding up look stuck, and the scheduler has ended the agents.
  if (turn.observer.clock() < attempt.being_ended_until) return turn.keep_watching();
  LookSchedule::Plan plan = attempt.looks.plan(turn.observer.pacing, turn.observer.clock());
  for (const auto& task : plan.moved) {
    if (attempt.episodes.contains(task) && !attempt.episodes[task].lasting) note_movement(turn, task);
  }
  if (plan.light.empty()) {
    auto next = mind_the_tempo(turn);
    return next ? std::move(*next) : turn.keep_watching();
  }
  // A farm's report covers all its suspects.
  std::vector<std::string> tasks = plan.light;
  for (const auto& entry : attempt.episodes) {
    if (!is_among(tasks, entry.first) && !entry.first.empty()) tasks.push_back(entry.first);
  }
  Scope scope = tasks == std::vector<std::string>{""} ? Scope() : tasks;
  // What stands above the farm may have a time-out for it.
  if (scope && !is_among(tasks, "")) scope->emplace_back();
  turn.observer.begin_light_look(scope, plan.deep.empty() ? light_window : glance, turn.actions);
  return {LookingLightly{std::move(tasks), std::move(scope), std::move(plan.light), !plan.deep.empty()}};
}

void revise_diagnosis(std::optional<Attempt::Diagnosis>& diagnosis, const std::string& task_that_moved) {
  if (!diagnosis) return;
  model::Verdict& verdict = diagnosis->verdict;
  const auto moved = std::ranges::find(verdict.tasks, task_that_moved, &model::TaskVerdict::part);
  const bool was_the_culprit = moved != verdict.tasks.end() && verdict.culprits.tasks.contains(moved->number);
  if (moved != verdict.tasks.end()) verdict.tasks.erase(moved);
  if (task_that_moved.empty() || (was_the_culprit && verdict.culprits.tasks.size() == 1)) diagnosis.reset();
}

}  // namespace

void tell_of_the_recorder(const Turn& turn) {
  const model::RecorderLoss loss = turn.observer.recorder_loss;
  if (loss == model::RecorderLoss::none || std::exchange(turn.attempt.told_of_the_recorder, true)) return;
  if (loss == model::RecorderLoss::container) {
    turn.act(
        Say{"hangdog's recorder could not follow the job into its container, so a hang in MPI is neither proven nor "
            "ended. It needs an image with a glibc no older than hangdog's (2.28 for the tarball), and `exec` or `run` "
            "without --writable. --max-silence ends a hang without it"});
    return;
  }
  turn.act(
      Say{"the job's own LD_PRELOAD or launch line has pushed out hangdog's recorder, so a hang in MPI is neither "
          "proven nor ended. To keep both, set yours before `hangdog run`, or add to what is there: "
          "LD_PRELOAD=yours.so:$LD_PRELOAD. A list of variables for the ranks (srun --export, mpirun -x) must name "
          "LD_PRELOAD"});
}

void note_movement(const Turn& turn, const std::string& task) {
  auto& episodes = turn.attempt.episodes;
  const std::string words =
      (task.empty() ? "the job" : fmt::format("task {}", episodes[task].task_number)) + " is moving again";
  episodes.erase(task);
  if (task.empty() && turn.attempt.diagnosis)
    turn.attempt.withdrawn = {turn.attempt.diagnosis->verdict, turn.observer.clock()};
  revise_diagnosis(turn.attempt.diagnosis, task);
  // Its last words are no recovery.
  if (turn.attempt.told_to_end()) return;
  turn.note(model::EventKind::moving_again, words);
  turn.act(Say{words});
  if (episodes.empty()) turn.act(NoteRecovery{});
}

std::optional<Next> advance(const Turn& turn, AwaitingAgents& /*phase*/) {
  if (!turn.observer.agents.all_answer() && !turn.is_late()) return std::nullopt;
  turn.act(StartCommand{});
  return turn.keep_watching();
}

std::optional<Next> advance(const Turn& turn, Watching& /*phase*/) {
  const Attempt& attempt = turn.attempt;
  if (attempt.exit) return after_exit(turn);
  if (attempt.signals.contains(SIGTERM) && !attempt.saved_on_sigterm && !turn.observer.job.scheduler.empty())
    return look_before_the_end(turn, model::Occasion::terminated);
  if (!turn.is_late()) return std::nullopt;
  if (attempt.until_limit_check > Seconds(0)) return look_if_due(turn);
  turn.act(AskTimeLeft{});
  return Next{CheckingTimeLimit{}, answer_limit};
}

std::optional<Next> advance(const Turn& turn, CheckingTimeLimit& /*phase*/) {
  if (turn.awaits_an_answer()) return std::nullopt;
  const Seconds until_the_look = turn.observer.job.time_left.value_or(Seconds::max()) - shortly_before_the_limit;
  const bool is_due = until_the_look <= Seconds(0);
  turn.attempt.until_limit_check =
      is_due ? least_between_limit_checks : std::min(until_the_look, most_between_limit_checks);
  if (turn.attempt.exit) return after_exit(turn);
  return is_due ? look_before_the_end(turn, model::Occasion::time_limit) : look_if_due(turn);
}

std::optional<Next> advance(const Turn& turn, LookingLightly& phase) {
  if (turn.attempt.exit) return after_exit(turn);
  auto evidence = turn.observer.finish_look(turn.actions);
  if (!evidence) return std::nullopt;
  const auto may_go_deep = [&](const std::string& task) {
    return turn.attempt.looks.may_go_deep(task, turn.observer.clock());
  };
  if (!phase.goes_deep && !(std::ranges::any_of(phase.due, may_go_deep) && judge::is_worth_a_deep_look(*evidence)))
    return turn.keep_watching();
  return Next{LookingDeeply{std::move(phase.tasks),
                            DeepLook(turn.observer, std::move(phase.scope), std::move(*evidence), turn.actions)}};
}

std::optional<Next> advance(const Turn& turn, LookingDeeply& phase) {
  if (turn.attempt.exit) return after_exit(turn);
  auto result = phase.look.finish(turn.observer, turn.actions);
  if (!result) return std::nullopt;
  const model::Verdict& verdict = result->judgement.verdict;
  const bool tasks_run = std::ranges::any_of(phase.tasks, [](const std::string& task) { return !task.empty(); });
  const bool is_about_the_rest = verdict.state != model::State::moving && verdict.culprits.tasks.empty();
  if (!is_among(phase.tasks, "") || !verdict.culprits.tasks.empty() || (tasks_run && !is_about_the_rest))
    return act_on_tasks(turn, std::move(*result), phase.tasks);
  for (const auto& task : phase.tasks)
    turn.attempt.looks.looked_deeply(task, turn.observer.clock(), task.empty() && verdict.proven);
  return act_on_job(turn, std::move(*result));
}

}  // namespace hangdog::supervisor
