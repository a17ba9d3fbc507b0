// Acts on a verdict about a farm's tasks: tells of the suspects, and ends the hung ones.
#include <fmt/core.h>

#include "judge/gate/gate.hpp"
#include "model/text.hpp"
#include "report/wording.hpp"
#include "supervisor/state/transitions.hpp"

namespace hangdog::supervisor {
namespace {

using model::TaskState;

void add_to_the_news(const Turn& turn, TaskRound& round) {
  const model::TaskVerdict& task = round.task();
  turn.note(task.state == TaskState::ended ? model::EventKind::ended_task : model::EventKind::suspect,
            fmt::format("Task {}: {}", task.number, task.finding.value_or(model::Finding()).summary));
  round.news.push_back(task);
}

std::string cause_and_place(const model::TaskVerdict& task) {
  const model::Place place = task.where.value_or(model::Place{});
  return fmt::format("{}:{}:{}:{}:{}", model::name_of(task.finding.value_or(model::Finding()).cause), task.rule.name,
                     place.function, place.file, place.line);
}

void tell_the_news(const Turn& turn, TaskRound& round) {
  Attempt& attempt = turn.attempt;
  model::Evidence& evidence = round.judged.evidence;
  model::Verdict& verdict = round.judged.judgement.verdict;
  std::erase_if(attempt.episodes,
                [&](const auto& entry) { return !entry.first.empty() && !evidence.tasks.contains(entry.first); });
  if (round.news.empty()) return;
  const bool any_ended = turn.observer.tasks.has_ended_any();
  if (any_ended) attempt.outcome.verdict = verdict;
  attempt.diagnosis = {verdict, turn.observer.clock()};
  turn.act(SaveReport{std::move(evidence), std::move(verdict), any_ended ? Deed::ended_tasks : Deed::left_tasks, true});
  turn.act(Notify{});
  std::map<std::pair<bool, std::string>, std::vector<model::TaskVerdict>> groups;
  for (model::TaskVerdict& task : round.news)
    groups[{task.state == TaskState::ended, cause_and_place(task)}].push_back(std::move(task));
  for (auto& [key, tasks] : groups) {
    const bool is_known = !key.first && !attempt.places_told_of.insert(key.second).second;
    if (key.first || is_known) {
      turn.act(PrintTasks{std::move(tasks)});
    } else {
      turn.act(PrintNotice{std::move(tasks)});
    }
  }
}

// From the task that the round is at, up to the next that is to be ended.
Next go_through(const Turn& turn, TaskRound round) {
  judge::Judgement& judgement = round.judged.judgement;
  for (; round.at < judgement.verdict.tasks.size(); ++round.at) {
    const model::TaskVerdict& task = round.task();
    if (!task.finding || (task.state != TaskState::suspect && task.state != TaskState::hung)) continue;
    if (const auto nearly = judgement.nearly.find(task.part);
        nearly != judgement.nearly.end() && nearly->second < about_to_end)
      continue;
    if (task.state == TaskState::hung && turn.attempt.options.on_hang != OnHang::report) {
      Ending ending(turn.observer, std::move(judgement.permits.at(task.part)), turn.actions);
      return {ConfirmingTask{std::move(round), std::move(ending)}};
    }
    Attempt::Episode& episode = turn.attempt.episodes[task.part];
    const model::State state = judge::gate::state_of(task);
    if (state <= episode.state) continue;
    episode = {
        .state = state, .cause = task.finding->cause, .lasting = task.finding->proven, .task_number = task.number};
    add_to_the_news(turn, round);
  }
  tell_the_news(turn, round);
  return turn.keep_watching();
}

Next go_on_after(const Turn& turn, TaskRound& round) {
  ++round.at;
  return go_through(turn, std::move(round));
}

}  // namespace

Next act_on_tasks(const Turn& turn, Judged judged, const std::vector<std::string>& looked_at) {
  std::set<std::string> waiting;
  std::set<std::string> proven;
  for (const model::TaskVerdict& task : judged.judgement.verdict.tasks) {
    if (task.state == TaskState::waiting_its_turn) waiting.insert(task.part);
    if (task.state != TaskState::ended && task.finding && task.finding->proven) proven.insert(task.part);
  }
  for (const auto& task : proven) turn.observer.pacing.note_proof(task);
  turn.observer.pacing.hold_tasks(waiting, {looked_at.begin(), looked_at.end()});
  for (const auto& task : looked_at)
    turn.attempt.looks.looked_deeply(task, turn.observer.clock(), proven.contains(task));
  for (const auto& [task, delay] : judged.judgement.nearly) turn.look_again_in(task, delay);
  return go_through(turn, {std::move(judged)});
}

std::optional<Next> advance(const Turn& turn, ConfirmingTask& phase) {
  const auto signalled =
      turn.attempt.exit ? std::optional(false) : phase.ending.signal_if_confirmed(turn.observer, turn.actions);
  if (!signalled) return std::nullopt;
  model::TaskVerdict& task = phase.round.task();
  if (*signalled) {
    turn.observer.tasks.end(task);
    return Next{EndingTask{std::move(phase.round), std::move(phase.ending)}};
  }
  model::Verdict& farm = phase.round.judged.judgement.verdict;
  judge::withdraw(task, farm);
  report::put_into_words(farm);
  turn.look_again_in(task.part, soon);
  return go_on_after(turn, phase.round);
}

// Its clean-up is left to its agents, since the other tasks need watching.
std::optional<Next> advance(const Turn& turn, EndingTask& phase) {
  if (!phase.ending.has_taken_effect(turn.observer)) return std::nullopt;
  model::TaskVerdict& task = phase.round.task();
  if (phase.ending.line_runs_on() && task.command.find_first_of(";&|") != std::string::npos) {
    turn.observer.tasks.judge_again(task.part);
    turn.act(Say{fmt::format("the launcher's shell goes on with the line of task {}, so its later steps may still run",
                             task.number)});
  }
  task.state = TaskState::ended;
  turn.attempt.episodes.erase(task.part);
  add_to_the_news(turn, phase.round);
  return go_on_after(turn, phase.round);
}

}  // namespace hangdog::supervisor
