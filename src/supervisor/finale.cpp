#include "supervisor/finale.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "judge/judge.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;
using model::State;

constexpr Seconds shortly_before_the_limit{15};

}  // namespace

void Finale::note_diagnosis(const model::Verdict& verdict) {
  diagnosis_ = verdict;
  diagnosed_at_ = observer_.clock();
}

void Finale::note_movement(const std::string& task) {
  if (!diagnosis_) return;
  const auto moved = std::ranges::find(diagnosis_->tasks, task, &model::TaskVerdict::part);
  const bool was_the_culprit = moved != diagnosis_->tasks.end() && diagnosis_->culprits.tasks.contains(moved->number);
  if (moved != diagnosis_->tasks.end()) diagnosis_->tasks.erase(moved);
  if (task.empty() || (was_the_culprit && diagnosis_->culprits.tasks.size() == 1)) diagnosis_.reset();
}

// A look at dying processes finds nothing stuck, and misses the tasks that have died already.
void Finale::restore_diagnosis(model::Verdict& verdict) const {
  std::vector<model::TaskVerdict> tasks = std::move(verdict.tasks);
  verdict = *diagnosis_;
  verdict.state = State::timed_out;
  verdict.veto.reset();
  if (verdict.silence) *verdict.silence += observer_.clock() - diagnosed_at_;
  std::erase_if(verdict.tasks, [](const auto& task) { return !task.finding; });
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.state != model::TaskState::ended) task.state = model::TaskState::unfinished;
    std::erase_if(tasks, [&](const auto& other) { return other.part == task.part; });
  }
  verdict.tasks.insert(verdict.tasks.end(), tasks.begin(), tasks.end());
  std::ranges::stable_sort(verdict.tasks, {}, &model::TaskVerdict::number);
}

// Many programs write one on SIGTERM, and a launcher may not wait for that.
void Finale::look_again_for_checkpoints() {
  // Slurm kills us 30 s after SIGTERM.
  constexpr Seconds time_for_the_ranks{20};
  observer_.wait_until(
      [this] {
        return std::ranges::none_of(observer_.pacing.tracks(),
                                    [](const auto& entry) { return !entry.first.world.empty(); });
      },
      time_for_the_ranks);
  if (before_the_end_ && outcome_.verdict) reporter_.revise_checkpoints(*before_the_end_, *outcome_.verdict);
}

bool Finale::is_newly_terminated() const {
  return setting_.signals.has_seen(SIGTERM) && !saved_on_sigterm_ && !observer_.job.scheduler.empty();
}

// The limit is asked for again as it nears, since it may have been raised.
void Finale::mind_the_time_limit() {
  if (sys::now() < next_limit_check_) return;
  observer_.job.time_left = scheduler::time_left(setting_.allocation);
  const Seconds left = observer_.job.time_left.value_or(Seconds(1e9));
  next_limit_check_ = sys::now() + std::clamp(left - shortly_before_the_limit, Seconds(10), Seconds(600));
  if (left > shortly_before_the_limit && left < shortly_before_the_limit + Seconds(10))
    next_limit_check_ = sys::now() + left - shortly_before_the_limit;
  if (left <= shortly_before_the_limit) save_before_the_end(model::Occasion::time_limit);
}

void Finale::save_before_the_end(model::Occasion occasion) {
  const bool on_sigterm = occasion == model::Occasion::terminated;
  saved_on_sigterm_ |= on_sigterm;
  outcome_.reached_its_limit = on_sigterm && before_the_end_;
  const bool revises = before_the_end_.has_value();
  // By the time of SIGTERM the processes are dying, so a look from just before the limit says more.
  if (!on_sigterm || !before_the_end_) {
    const Observer::Duty duty = std::exchange(observer_.duty, {});
    observer_.duty.descriptors = duty.descriptors;
    observer_.duty.attend = [&] {
      duty.attend();
      return true;
    };
    if (!on_sigterm) observer_.look_lightly(std::nullopt, Seconds(0.01));
    before_the_end_ = observer_.look_deeply(std::nullopt);
    observer_.duty = duty;
    before_the_end_->occasion = occasion;
    observer_.tasks.describe(*before_the_end_, true);
  }
  reporter_.note_progress(observer_.progress, observer_.clock());
  outcome_.verdict = judge::judge(*before_the_end_);
  if (diagnosis_ && before_the_end_->occasion == model::Occasion::terminated) restore_diagnosis(*outcome_.verdict);
  reporter_.save(*before_the_end_, *outcome_.verdict,
                 on_sigterm ? "The job got SIGTERM." : "The time limit is about to end the job.", revises);
  if (on_sigterm) reporter_.print_report();
}

bool Finale::conclude(int status, const OutputLengths& earlier_output) {
  setting_.signals.pass_on(0);
  // The scheduler's signal may reach the job a moment before us.
  constexpr Seconds moment{0.3};
  if (sys::shell_status(status) == 128 + SIGTERM && !observer_.job.scheduler.empty())
    observer_.wait_until([this] { return setting_.signals.pass_on(0), setting_.signals.told_to_end(); }, moment);
  const bool by_sigterm = sys::shell_status(status) == 128 + SIGTERM && before_the_end_;
  if ((setting_.signals.has_seen(SIGTERM) || by_sigterm) && !observer_.job.scheduler.empty()) {
    if (!saved_on_sigterm_) save_before_the_end(model::Occasion::terminated);
    look_again_for_checkpoints();
    return false;
  }
  if (observer_.tasks.has_ended_any() && !before_the_end_) {
    reporter_.print_report();
    return false;
  }
  if (!before_the_end_ && (status == 0 || setting_.signals.told_to_end())) return false;

  model::Evidence evidence = observer_.look_lightly(std::nullopt, Seconds(0));
  // A launcher may give up on a lost node sooner than we do.
  if (status != 0 && setting_.options.on_hang == OnHang::restart && setting_.fleet.is_inquiring()) {
    observer_.wait_until([this] { return !setting_.fleet.is_inquiring(); },
                         fleet_timing(setting_.options.rules).inquiry * 2);
    evidence.absent = setting_.fleet.absent();
  }
  evidence.occasion = model::Occasion::crash;
  (WIFSIGNALED(status) ? evidence.exit.signal : evidence.exit.code) =
      WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
  if (status == 0) evidence.deaths.clear();
  add_own_output(evidence, earlier_output);
  model::Verdict verdict = judge::judge(evidence);
  outcome_.verdict.reset();
  if (verdict.state == State::finished && !before_the_end_) return false;
  const bool crashed = verdict.state == State::crashed;
  if (crashed) outcome_.verdict = verdict;
  reporter_.note_progress(observer_.progress, observer_.clock());
  reporter_.save(std::move(evidence), std::move(verdict), "", before_the_end_.has_value());
  if (crashed) reporter_.print_report();
  return crashed;
}

}  // namespace hangdog::supervisor
