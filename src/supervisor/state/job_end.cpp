// A job that ends by no act of ours: at its time limit, by the scheduler's SIGTERM, or by itself.
#include <algorithm>
#include <csignal>

#include "supervisor/state/transitions.hpp"

#include "judge/description.hpp"
#include "report/wording.hpp"

namespace hangdog::supervisor {
namespace {

using model::Occasion;
using model::Seconds;
using model::State;

// A light look that is only there for a deep one to compare with.
constexpr Seconds window_before_the_end{0.01};
// The scheduler's signal may reach the job a moment before us.
constexpr Seconds lag_of_a_signal{0.3};
// Many programs write a checkpoint on SIGTERM, and a launcher may not wait for that. Slurm kills us after 30 s.
constexpr Seconds time_for_a_last_checkpoint{20};

// After a time-out, NCCL's watchdog may wait a minute for its dumps, and torchrun half a minute for the other ranks.
constexpr Seconds time_to_go_down{120};
// A diagnosis is withdrawn no later than this after the pulse that showed movement.
constexpr Seconds between_looks_and_pulses{2};

int status_of(const Attempt& attempt) { return attempt.exit.value_or(model::Exit{}).shell_status(); }

// A look at dying processes finds nothing stuck, and misses the tasks that have died already.
void restore_diagnosis(const Attempt::Diagnosis& diagnosis, Seconds clock, model::Verdict& verdict) {
  std::vector<model::TaskVerdict> tasks = std::move(verdict.tasks);
  verdict = diagnosis.verdict;
  verdict.state = State::timed_out;
  verdict.veto.reset();
  if (verdict.silence) *verdict.silence += clock - diagnosis.at;
  std::erase_if(verdict.tasks, [](const auto& task) { return !task.finding; });
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.state != model::TaskState::ended) task.state = model::TaskState::unfinished;
    std::erase_if(tasks, [&](const auto& other) { return other.part == task.part; });
  }
  verdict.tasks.insert(verdict.tasks.end(), tasks.begin(), tasks.end());
  std::ranges::stable_sort(verdict.tasks, {}, &model::TaskVerdict::number);
}

// Where a time-out of the job's own has ended it, the rank that it fired in is the one that only waited.
void lead_with_diagnosis(const Turn& turn, const model::Evidence& evidence, model::Verdict& verdict) {
  const Attempt& attempt = turn.attempt;
  const auto& earlier = attempt.diagnosis ? attempt.diagnosis : attempt.withdrawn;
  const Seconds clock = turn.observer.clock();
  if (!earlier || status_of(attempt) == 0 || attempt.told_to_end() || !earlier->verdict.tasks.empty()) return;
  const bool went_on = !attempt.diagnosis && (clock - earlier->at > time_to_go_down ||
                                              turn.observer.last_operation > earlier->at - between_looks_and_pulses);
  const auto names_a_runtime = [](const model::Observation& seen) { return seen["runtime"].index() != 0; };
  if (went_on || std::ranges::none_of(earlier->verdict.observations, names_a_runtime)) return;
  verdict = earlier->verdict;
  verdict.state = State::crashed;
  verdict.veto.reset();
  verdict.silence.reset();
  if (verdict.quotes.empty()) verdict.quotes = judge::last_words_of(evidence, "");
  verdict.observations.insert(verdict.observations.begin() + 1,
                              {"failed-after-standstill", {{"status", status_of(attempt)}}});
  report::put_into_words(verdict);
}

Next conclude(const Turn& turn) {
  const Attempt& attempt = turn.attempt;
  const bool by_sigterm = status_of(attempt) == 128 + SIGTERM && attempt.before_the_end;
  if ((attempt.signals.contains(SIGTERM) || by_sigterm) && !turn.observer.job.scheduler.empty()) {
    if (!attempt.saved_on_sigterm) return look_before_the_end(turn, Occasion::terminated);
    return {AwaitingLastCheckpoint{}, time_for_a_last_checkpoint};
  }
  if (!attempt.before_the_end) {
    if (turn.observer.tasks.has_ended_any()) turn.act(PrintReport{});
    if (turn.observer.tasks.has_ended_any() && !attempt.has_lost_tasks())
      turn.act(Say{"the job has run the ended tasks again, and has finished"});
    if (turn.observer.tasks.has_ended_any() || status_of(attempt) == 0 || attempt.told_to_end()) return {Finished{}};
  }
  turn.observer.begin_light_look(std::nullopt, Seconds(0), turn.actions);
  return {LookingAfterTheEnd{}};
}

Next save_before_the_end(const Turn& turn, model::Evidence evidence, Occasion occasion) {
  Attempt& attempt = turn.attempt;
  const bool revises = attempt.before_the_end.has_value();
  Judged result = judged(std::move(evidence));
  model::Verdict& verdict = result.judgement.verdict;
  if (attempt.diagnosis && result.evidence.occasion == Occasion::terminated)
    restore_diagnosis(*attempt.diagnosis, turn.observer.clock(), verdict);
  // A healthy job that is cancelled or requeued is no incident.
  const bool is_an_incident = verdict.cause || occasion == Occasion::time_limit;
  attempt.outcome.verdict = verdict;
  attempt.before_the_end = result.evidence;
  turn.note_progress();
  turn.act(SaveReport{std::move(result.evidence), std::move(verdict),
                      occasion == Occasion::terminated ? Deed::sigterm : Deed::time_limit, revises});
  if (is_an_incident) turn.act(Notify{});
  if (occasion == Occasion::terminated) turn.act(PrintReport{});
  return attempt.concluding ? conclude(turn) : turn.keep_watching();
}

Next read_last_words(const Turn& turn, model::Evidence evidence) {
  turn.act(ReadLastWords{});
  return {ReadingLastWords{std::move(evidence)}, answer_limit};
}

void add_last_words(LastWordsRead words, model::Evidence& evidence) {
  if (evidence.nodes.empty()) return;
  model::Node& node = evidence.nodes[0];
  node.outputs.insert(node.outputs.end(), words.outputs.begin(), words.outputs.end());
  // Before Linux 6.15 an agent learns how a rank ended only if it is quicker than the launcher.
  for (auto& death : words.deaths) {
    const auto agrees = [&](const auto& seen) { return seen.second.exit.signal == death.second.exit.signal; };
    if (evidence.exit.code == 0 || std::ranges::any_of(evidence.deaths, agrees)) continue;
    if (death.first.empty()) death.first = node.host;
    evidence.deaths.insert(evidence.deaths.begin(), std::move(death));
  }
}

}  // namespace

Next look_before_the_end(const Turn& turn, Occasion occasion) {
  Attempt& attempt = turn.attempt;
  const bool on_sigterm = occasion == Occasion::terminated;
  attempt.saved_on_sigterm |= on_sigterm;
  attempt.outcome.reached_its_limit = on_sigterm && attempt.before_the_end;
  // By the time of SIGTERM the processes are dying, so a look from just before the limit says more.
  if (on_sigterm && attempt.before_the_end) return save_before_the_end(turn, *attempt.before_the_end, occasion);
  if (on_sigterm) {
    turn.observer.begin_deep_look(std::nullopt, {}, {}, turn.actions);
  } else {
    turn.observer.begin_light_look(std::nullopt, window_before_the_end, turn.actions);
  }
  return {LookingBeforeTheEnd{occasion, on_sigterm}};
}

std::optional<Next> advance(const Turn& turn, LookingBeforeTheEnd& phase) {
  auto evidence = turn.observer.finish_look(turn.actions);
  if (!evidence) return std::nullopt;
  if (!phase.is_deep) {
    turn.observer.begin_deep_look(std::nullopt, {}, std::move(*evidence), turn.actions);
    return Next{LookingBeforeTheEnd{phase.occasion, true}};
  }
  evidence->occasion = phase.occasion;
  turn.act(ReadTaskList{turn.observer.tasks.list()});
  return Next{ReadingTaskList{std::move(*evidence)}, answer_limit};
}

std::optional<Next> advance(const Turn& turn, ReadingTaskList& phase) {
  if (turn.awaits_an_answer()) return std::nullopt;
  if (const auto* list = turn.answer<TaskListRead>())
    phase.evidence.farm.never_started = turn.observer.tasks.never_started(list->text);
  const Occasion occasion = phase.evidence.occasion;
  return save_before_the_end(turn, std::move(phase.evidence), occasion);
}

Next after_exit(const Turn& turn) {
  turn.attempt.concluding = true;
  tell_of_the_recorder(turn);
  if (status_of(turn.attempt) != 128 + SIGTERM || turn.observer.job.scheduler.empty()) return conclude(turn);
  return {AwaitingSchedulersSignal{}, lag_of_a_signal};
}

std::optional<Next> advance(const Turn& turn, AwaitingSchedulersSignal& /*phase*/) {
  if (!turn.attempt.told_to_end() && !turn.is_late()) return std::nullopt;
  return conclude(turn);
}

std::optional<Next> advance(const Turn& turn, AwaitingLastCheckpoint& /*phase*/) {
  const auto is_a_world = [](const auto& entry) { return !entry.first.world.empty(); };
  if (std::ranges::any_of(turn.observer.pacing.tracks(), is_a_world) && !turn.is_late()) return std::nullopt;
  Attempt& attempt = turn.attempt;
  if (attempt.before_the_end && attempt.outcome.verdict)
    turn.act(ReviseCheckpoints{std::move(*attempt.before_the_end), *attempt.outcome.verdict});
  return Next{Finished{}};
}

std::optional<Next> advance(const Turn& turn, LookingAfterTheEnd& /*phase*/) {
  auto evidence = turn.observer.finish_look(turn.actions);
  if (!evidence) return std::nullopt;
  // A launcher may give up on a lost node sooner than we do.
  if (status_of(turn.attempt) != 0 && turn.attempt.options.on_hang == OnHang::restart &&
      turn.observer.agents.is_inquiring())
    return Next{AwaitingInquiry{std::move(*evidence)}, agent_timing(turn.observer.rules).inquiry * 2};
  return read_last_words(turn, std::move(*evidence));
}

std::optional<Next> advance(const Turn& turn, AwaitingInquiry& phase) {
  if (turn.observer.agents.is_inquiring() && !turn.is_late()) return std::nullopt;
  phase.evidence.absent = turn.observer.agents.absent();
  return read_last_words(turn, std::move(phase.evidence));
}

std::optional<Next> advance(const Turn& turn, ReadingLastWords& phase) {
  if (turn.awaits_an_answer()) return std::nullopt;
  Attempt& attempt = turn.attempt;
  model::Evidence& evidence = phase.evidence;
  evidence.occasion = Occasion::crash;
  evidence.exit = attempt.exit.value_or(model::Exit{});
  if (status_of(attempt) == 0) evidence.deaths.clear();
  if (auto* words = turn.answer<LastWordsRead>()) add_last_words(std::move(*words), evidence);
  Judged result = judged(std::move(evidence));
  model::Verdict& verdict = result.judgement.verdict;
  lead_with_diagnosis(turn, result.evidence, verdict);
  const bool crashed = verdict.state == State::crashed;
  attempt.outcome.verdict = model::only_if(crashed, verdict);
  if (!crashed && !attempt.before_the_end) return Next{Finished{}};
  turn.note_progress();
  turn.act(
      SaveReport{std::move(result.evidence), std::move(verdict), Deed::nothing, attempt.before_the_end.has_value()});
  turn.act(Notify{});
  if (crashed) turn.act(PrintReport{});
  if (!crashed || attempt.options.on_hang != OnHang::restart) return Next{Finished{}};
  return Next{EndingJob{Ending::of_leftovers(turn.observer, turn.actions)}};
}

}  // namespace hangdog::supervisor
