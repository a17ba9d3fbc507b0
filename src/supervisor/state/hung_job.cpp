// Acts on a verdict about the job as a whole: tells of it, or ends the job.
#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "supervisor/state/transitions.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;
using model::State;

// A trap that only says goodbye is over by then.
constexpr Seconds clean_up_worth_a_word{1};
// For processes that the kernel holds: about as long as a file server takes to answer again, and to fail over.
constexpr Seconds least_wait_for_survivors{15};
constexpr Seconds most_wait_for_survivors{600};

void tell_of_job(const Turn& turn, model::Evidence evidence, model::Verdict verdict) {
  constexpr int most_revisions = 6;
  Attempt& attempt = turn.attempt;
  Attempt::Episode& episode = attempt.episodes[""];
  const bool is_hung = verdict.state == State::hung;
  const bool is_news = verdict.state > episode.state;
  const bool left_behind = verdict.cause == model::Cause::left_behind;
  const auto facts = left_behind ? verdict.facts : std::vector<std::string>();
  const bool as_before = verdict.cause == episode.cause && facts == episode.facts;
  // A loop is known as one only after some rounds, and it changes the advice.
  const bool beside_a_loop = verdict.veto && verdict.veto->reason == model::VetoReason::background_loop;
  const bool loop_is_news = beside_a_loop && !episode.told_of_a_loop;
  if (!is_news && ((as_before && !loop_is_news) || ++episode.revisions > most_revisions)) return;
  episode = {
      std::max(episode.state, verdict.state), verdict.cause, verdict.proven || left_behind, episode.revisions, facts, 0,
      episode.told_of_a_loop || beside_a_loop};

  if (is_news) turn.note(model::EventKind::suspect, verdict.summary);
  if (is_hung) attempt.outcome.verdict = verdict;
  attempt.diagnosis = {verdict, turn.observer.clock()};
  if (!verdict.groups.empty()) attempt.outcome.program = verdict.groups[0].program;
  turn.act(SaveReport{std::move(evidence), std::move(verdict), is_hung ? Deed::left_job_as_asked : Deed::left_job,
                      !is_news});
  if (is_news || !as_before) turn.act(Notify{});
  if (is_news) turn.act(is_hung ? Action(PrintReport{}) : Action(PrintNotice{}));
}

Next finish(const Turn& turn, const Ending& ending) {
  turn.attempt.outcome.remains = ending.remains(turn.observer.agents);
  if (!turn.attempt.exit) ending.finish_off(turn.actions);
  tell_of_the_recorder(turn);
  return {Finished{}};
}

}  // namespace

Next act_on_job(const Turn& turn, Judged judged) {
  Attempt& attempt = turn.attempt;
  judge::Judgement& judgement = judged.judgement;
  model::Verdict& verdict = judgement.verdict;
  const auto nearly = judgement.nearly.find("");
  if (nearly != judgement.nearly.end()) turn.look_again_in("", nearly->second);
  if (verdict.state == State::moving) {
    if (attempt.episodes.contains("") && attempt.episodes[""].lasting) note_movement(turn, "");
    tell_of_slowdown(turn, std::move(judged));
    return turn.keep_watching();
  }
  if (verdict.proven) turn.observer.pacing.note_proof("");
  if (judgement.permits.contains("") && attempt.options.on_hang != OnHang::report) {
    // All that takes time comes before the agents confirm, or after they have signalled.
    turn.act(AskTimeLeft{});
    return {PreparingToEnd{std::move(judged)}, answer_limit};
  }
  const auto told = attempt.episodes.find("");
  if (verdict.state == State::suspect && (told == attempt.episodes.end() || told->second.state == State::moving)) {
    if (nearly != judgement.nearly.end() && nearly->second < about_to_end) return turn.keep_watching();
    // The rest of the job may still be coming to a halt, and a silent node may turn out to be lost.
    const Seconds silence = verdict.silence.value_or(Seconds(0));
    if ((verdict.proven && silence > soon && silence < about_to_end) ||
        (verdict.cause == model::Cause::node_lost && turn.observer.agents.is_inquiring())) {
      turn.look_again_in("", soon);
      return turn.keep_watching();
    }
  }
  tell_of_job(turn, std::move(judged.evidence), std::move(verdict));
  return turn.keep_watching();
}

std::optional<Next> advance(const Turn& turn, PreparingToEnd& phase) {
  if (turn.attempt.exit) return after_exit(turn);
  if (turn.awaits_an_answer()) return std::nullopt;
  Ending ending(turn.observer, std::move(phase.judged.judgement.permits.at("")), turn.actions);
  return Next{ConfirmingJob{std::move(phase.judged), std::move(ending)}};
}

std::optional<Next> advance(const Turn& turn, ConfirmingJob& phase) {
  if (turn.attempt.exit) return after_exit(turn);
  const auto signalled = phase.ending.signal_if_confirmed(turn.observer, turn.actions);
  if (!signalled) return std::nullopt;
  if (!*signalled) {
    turn.look_again_in("", soon);
    return turn.keep_watching();
  }
  turn.attempt.ended_the_job = true;
  model::Evidence& evidence = phase.judged.evidence;
  model::Verdict& verdict = phase.judged.judgement.verdict;
  evidence.job = turn.observer.job;
  turn.note(model::EventKind::ended_job, verdict.summary);
  Outcome& outcome = turn.attempt.outcome;
  outcome.verdict = verdict;
  if (!verdict.groups.empty()) outcome.program = verdict.groups[0].program;
  outcome.open_files = evidence.files_being_written();
  turn.act(SaveReport{std::move(evidence), std::move(verdict), Deed::ended_job});
  return Next{EndingJob{std::move(phase.ending)}};
}

std::optional<Next> advance(const Turn& turn, EndingJob& phase) {
  if (!phase.ending.has_taken_effect(turn.observer)) return std::nullopt;
  if (turn.attempt.ended_the_job) {
    turn.act(PrintReport{});
    turn.act(Notify{});
  }
  return Next{CleaningUp{std::move(phase.ending)}, clean_up_worth_a_word};
}

// Its agents put an end to a clean-up that makes no progress, and one that falls silent is not waited for.
std::optional<Next> advance(const Turn& turn, CleaningUp& phase) {
  if (phase.ending.awaits_a_word(turn.observer)) return std::nullopt;
  if (phase.ending.is_cleaning_up(turn.observer.agents)) {
    if (phase.told_of_it || !turn.is_late()) return std::nullopt;
    turn.act(Say{"waiting for the job's own clean-up, for as long as that makes progress"});
    return Next{CleaningUp{std::move(phase.ending), true}};
  }
  const std::vector<std::string> survivors = phase.ending.remains(turn.observer.agents).survivors;
  if (survivors.empty()) return finish(turn, phase.ending);
  turn.act(Say{"the kernel holds on to these processes until their call returns: " +
               model::shortened(model::listed(survivors), 200)});
  if (turn.attempt.options.on_hang != OnHang::restart) return finish(turn, phase.ending);
  // No new attempt can start beside them, but a mount that comes back lets them go.
  const Seconds limit =
      std::clamp(turn.observer.rules.shortest_limit() * 5, least_wait_for_survivors, most_wait_for_survivors);
  turn.act(Say{fmt::format("waiting up to {} for them before a restart", model::spoken(limit))});
  return Next{AwaitingSurvivors{std::move(phase.ending)}, limit};
}

std::optional<Next> advance(const Turn& turn, AwaitingSurvivors& phase) {
  const bool are_gone = phase.ending.remains(turn.observer.agents).survivors.empty();
  if (!are_gone && !turn.attempt.told_to_end() && !turn.is_late()) return std::nullopt;
  return finish(turn, phase.ending);
}

}  // namespace hangdog::supervisor
