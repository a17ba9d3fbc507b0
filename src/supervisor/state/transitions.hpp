// How an attempt gets from one phase to the next.
#pragma once

#include "supervisor/state/attempt.hpp"

namespace hangdog::supervisor {

// The loop answers a question before its next turn, so this is only a backstop.
inline constexpr model::Seconds answer_limit{5};
// For a look again: soon enough not to delay an ending, and late enough to find something new.
inline constexpr model::Seconds soon{1};
// A notice this shortly before an ending would only be noise.
inline constexpr model::Seconds about_to_end{5};

// The window of a light look that is only there for a deep one to compare with.
inline constexpr model::Seconds glance{0.01};

struct Next {
  Phase phase;
  // A phase that waits on a look or an ending goes by that one's deadline.
  model::Seconds limit = model::Seconds::max();
};

// One decision, taken when the loop has caught up.
struct Turn {
  Attempt& attempt;
  Observer& observer;
  Actions& actions;

  bool is_late() const { return observer.clock() >= attempt.deadline; }
  bool awaits_an_answer() const { return !attempt.answer && !is_late(); }
  // Null if none has come.
  template <typename Answer>
  Answer* answer() const {
    return attempt.answer ? std::get_if<Answer>(&*attempt.answer) : nullptr;
  }

  void act(Action action) const { actions.push_back(std::move(action)); }
  void note_progress() const { act(NoteProgress{observer.progress, observer.clock()}); }
  void note(model::EventKind kind, std::string text) const;
  void look_again_in(const std::string& task, model::Seconds delay) const {
    attempt.looks.look_again(task, observer.clock() + delay);
  }
  Next keep_watching() const { return {Watching{}, tick_of(observer.rules)}; }
};

// Nothing while the phase goes on.
std::optional<Next> advance(const Turn& turn, AwaitingAgents& phase);
std::optional<Next> advance(const Turn& turn, Watching& phase);
std::optional<Next> advance(const Turn& turn, CheckingTimeLimit& phase);
std::optional<Next> advance(const Turn& turn, LookingLightly& phase);
std::optional<Next> advance(const Turn& turn, LookingDeeply& phase);
std::optional<Next> advance(const Turn& turn, PreparingToEnd& phase);
std::optional<Next> advance(const Turn& turn, ConfirmingJob& phase);
std::optional<Next> advance(const Turn& turn, EndingJob& phase);
std::optional<Next> advance(const Turn& turn, CleaningUp& phase);
std::optional<Next> advance(const Turn& turn, AwaitingSurvivors& phase);
std::optional<Next> advance(const Turn& turn, ConfirmingTask& phase);
std::optional<Next> advance(const Turn& turn, EndingTask& phase);
std::optional<Next> advance(const Turn& turn, LookingBeforeTheEnd& phase);
std::optional<Next> advance(const Turn& turn, ReadingTaskList& phase);
std::optional<Next> advance(const Turn& turn, AwaitingSchedulersSignal& phase);
std::optional<Next> advance(const Turn& turn, AwaitingLastCheckpoint& phase);
std::optional<Next> advance(const Turn& turn, LookingAfterTheEnd& phase);
std::optional<Next> advance(const Turn& turn, AwaitingInquiry& phase);
std::optional<Next> advance(const Turn& turn, ReadingLastWords& phase);

void tell_of_the_recorder(const Turn& turn);
void note_movement(const Turn& turn, const std::string& task);
// Starts a profile when the job has slowed down, and the look that collects it when that is due.
std::optional<Next> mind_the_tempo(const Turn& turn);
void tell_of_slowdown(const Turn& turn, Judged judged);
Next act_on_job(const Turn& turn, Judged judged);
Next act_on_tasks(const Turn& turn, Judged judged, const std::vector<std::string>& looked_at);
// The job is about to be ended by its scheduler.
Next look_before_the_end(const Turn& turn, model::Occasion occasion);
Next after_exit(const Turn& turn);

}  // namespace hangdog::supervisor
