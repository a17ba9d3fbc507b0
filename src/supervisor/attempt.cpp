#include "supervisor/attempt.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include "judge/gate/gate.hpp"
#include "judge/judge.hpp"
#include "model/text.hpp"
#include "supervisor/console.hpp"
#include "supervisor/job_environment.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::EventKind;
using model::Seconds;
using model::State;
using model::TaskState;

// Soon enough not to delay an ending, and late enough for a look to find something new.
constexpr Seconds soon{1};
// A notice this shortly before an ending would only be noise.
constexpr Seconds about_to_end{5};

model::Job describe_job(const Setting& setting, std::vector<std::string> command) {
  const scheduler::Allocation& allocation = setting.allocation;
  return {setting.job_id,
          allocation.scheduler_name(),
          std::move(command),
          sys::read_link("/proc/self/cwd").value_or(""),
          setting.placement.in_use(),
          allocation.cores,
          {},
          {},
          "",
          allocation.job_id.empty() ? setting.job_id : allocation.job_id};
}

bool holds(const std::vector<std::string>& tasks, const std::string& task) {
  return std::find(tasks.begin(), tasks.end(), task) != tasks.end();
}

}  // namespace

Attempt::Attempt(const Setting& setting, std::vector<std::string> command)
    : setting_(setting),
      options_(setting.options),
      reporter_(setting.reporter),
      relay_(options_.progress),
      observer_(setting.fleet, setting.children, options_.rules, describe_job(setting, std::move(command))),
      lookout_(options_.rules),
      finale_(setting, observer_, outcome_) {}

// Returns the exit status if the command could not be run.
std::optional<int> Attempt::start() {
  // An agent that is there before its ranks can be let in by them.
  observer_.wait_until([this] { return setting_.fleet.all_answer(); }, Seconds(0.3));
  const sys::Environment own = sys::own_environment();
  link::Watch watch{make_mark(),
                    "",
                    setting_.allocation.own_host,
                    0,
                    getpid(),
                    inherited_identity(own),
                    options_.tasks,
                    options_.progress,
                    pulse_interval(options_.rules, observer_.job.hosts.size()),
                    earlier_output_,
                    options_.on_hang == OnHang::restart,
                    !setting_.recorder.empty()};
  sys::Launch launch{observer_.job.command,
                     job_environment(own, watch.mark, setting_.recorder, setting_.allocation.kind), false};
  setting_.placement.confine(launch.command, *launch.environment);
  launch.before_exec = [this] {
    relay_.connect();
    setting_.signals.restore();
  };
  const sys::Started started = sys::start(launch);
  setting_.children.expect(watch.root = pid_ = started.pid);
  relay_.let_go();
  setting_.fleet.watch(watch);
  if (const int error = sys::exec_error(started, sys::now() + Seconds(0.5)); error != 0) {
    say(fmt::format("cannot run {}: {}", launch.command[0], std::strerror(error)));
    return error == ENOENT ? 127 : 126;
  }
  observer_.duty = {{setting_.signals.fd(), relay_.fd()}, [this] {
                      setting_.signals.pass_on(is_over() ? 0 : pid_);
                      if (const auto advanced = relay_.take_match()) observer_.pacing.match_all(*advanced);
                      observer_.duty.descriptors = {setting_.signals.fd(), relay_.fd()};
                      // The signal of its end may have been read just now.
                      setting_.children.collect();
                      return !is_over();
                    }};
  return std::nullopt;
}

Outcome Attempt::run() {
  outcome_.began = sys::wall_clock();
  if (const auto failure = start()) return {*failure};
  try {
    while (!is_over() && !ended_by_us_) watch_once();
    observer_.duty = {};
    relay_.drain();
    tell_of_the_recorder();
    if (!ended_by_us_) conclude();
  } catch (const std::exception& error) {
    say(fmt::format("cannot go on watching ({}); the job is left to run", error.what()));
    for (pollfd signals{setting_.signals.fd(), POLLIN, 0}; !is_over() && !ended_by_us_; setting_.children.collect()) {
      poll(&signals, 1, 1000);
      setting_.signals.pass_on(pid_);
    }
  }
  outcome_.job = observer_.job;
  outcome_.traces = std::move(observer_.traces);
  outcome_.was_ended = ended_by_us_ || observer_.tasks.has_ended_any();
  const int status = setting_.children.status(pid_).value_or(0);
  outcome_.status = outcome_.was_ended ? ended_a_hang : sys::shell_status(status);
  if (WIFSIGNALED(status) && (!outcome_.was_ended || (!ended_by_us_ && setting_.signals.has_seen(SIGINT))))
    outcome_.signal = WTERMSIG(status);
  return outcome_;
}

void Attempt::tell_of_the_recorder() {
  if (!observer_.recorder_pushed_out || std::exchange(told_of_the_recorder_, true)) return;
  say("the job's own LD_PRELOAD has pushed out hangdog's recorder, so a hang in MPI is neither proven nor ended. To "
      "keep both, "
      "set yours before `hangdog run`, or add to what is there: LD_PRELOAD=yours.so:$LD_PRELOAD");
}

void Attempt::watch_once() {
  const auto terminated = [this] { return finale_.is_newly_terminated(); };
  observer_.wait_until(terminated, std::min(pulse_interval(options_.rules), Seconds(0.5)));
  if (is_over()) return;
  if (terminated()) return finale_.save_before_the_end(model::Occasion::terminated);
  finale_.mind_the_time_limit();
  tell_of_the_recorder();
  if (!told_of_no_match_ && observer_.pacing.lacks_a_match()) {
    told_of_no_match_ = true;
    say(fmt::format("--progress has had no match for {}; until it has, any reading, writing or MPI call is progress",
                    model::spoken(options_.rules.shortest_limit())));
  }

  const Lookout::Plan plan = lookout_.plan(observer_.pacing, observer_.clock());
  for (const auto& task : plan.moved) {
    if (episodes_.contains(task) && !episodes_[task].lasting) moves_again(task);
  }
  if (plan.light.empty()) return;
  // A farm's report covers all its suspects.
  std::vector<std::string> tasks = plan.light;
  for (const auto& entry : episodes_) {
    if (!holds(tasks, entry.first) && !entry.first.empty()) tasks.push_back(entry.first);
  }
  Observer::Tasks scope = tasks == std::vector<std::string>{""} ? Observer::Tasks() : tasks;
  // What stands above the farm may have a time-out for it.
  if (scope && !holds(tasks, "")) scope->emplace_back();
  model::Evidence evidence = observer_.look_lightly(scope, Seconds(plan.deep.empty() ? 0.1 : 0.01));
  if (is_over()) return;
  if (plan.deep.empty()) {
    const bool allowed = std::any_of(plan.light.begin(), plan.light.end(), [this](const auto& task) {
      return lookout_.may_go_deep(task, observer_.clock());
    });
    if (!allowed || !judge::is_worth_a_deep_look(evidence)) return;
  }
  judge::Judgement judgement = examine(observer_, scope, evidence);
  if (is_over()) return;
  const model::Verdict& verdict = judgement.verdict;
  if (holds(tasks, "") && (verdict.tasks.empty() || verdict.culprits.tasks.empty())) {
    lookout_.looked_deeply("", observer_.clock(), verdict.proven);
    act_on_job(std::move(evidence), std::move(judgement));
  } else {
    act_on_tasks(std::move(evidence), std::move(judgement), tasks);
  }
}

void Attempt::conclude() {
  const bool crashed = finale_.conclude(setting_.children.status(pid_).value_or(0), earlier_output_);
  if (!crashed || options_.on_hang != OnHang::restart) return;
  Ending ending(observer_, setting_.fleet, options_.rules);
  ending.begin_on_leftovers();
  ending.await_signalled();
  await_the_end(ending);
}

void Attempt::note(EventKind kind, std::string text) {
  reporter_.note_progress(observer_.progress, observer_.clock());
  reporter_.note(kind, std::move(text));
}

void Attempt::moves_again(const std::string& task) {
  const std::string words =
      (task.empty() ? "the job" : fmt::format("task {}", task_numbers_[task])) + " is moving again";
  episodes_.erase(task);
  task_numbers_.erase(task);
  finale_.note_movement(task);
  note(EventKind::moving_again, words);
  say(words);
  if (episodes_.empty()) reporter_.note_recovery();
}

void Attempt::look_again_in(const std::string& task, Seconds delay) {
  lookout_.look_again(task, observer_.clock() + delay);
}

void Attempt::act_on_job(model::Evidence evidence, judge::Judgement judgement) {
  model::Verdict& verdict = judgement.verdict;
  const auto nearly = judgement.nearly.find("");
  if (nearly != judgement.nearly.end()) look_again_in("", nearly->second);
  if (verdict.state == State::moving) {
    if (episodes_.contains("") && episodes_[""].lasting) moves_again("");
    return;
  }
  if (verdict.proven) observer_.pacing.note_proof("");
  if (const auto permit = judgement.permits.find("");
      permit != judgement.permits.end() && options_.on_hang != OnHang::report)
    return end_job(std::move(evidence), std::move(verdict), permit->second);
  if (verdict.state == State::suspect && episodes_[""].state == State::moving) {
    if (nearly != judgement.nearly.end() && nearly->second < about_to_end) return;
    // The rest of the job may still be coming to a halt, and a silent node may turn out to be lost.
    const Seconds silence = verdict.silence.value_or(Seconds(0));
    if ((verdict.proven && silence > soon && silence < about_to_end) ||
        (verdict.cause == model::Cause::node_lost && setting_.fleet.is_inquiring()))
      return look_again_in("", soon);
  }
  tell_of_job(std::move(evidence), std::move(verdict));
}

void Attempt::tell_of_job(model::Evidence evidence, model::Verdict verdict) {
  constexpr int most_revisions = 6;
  Episode& episode = episodes_[""];
  const State state = verdict.state;
  const bool is_news = state > episode.state;
  const auto facts = verdict.cause == model::Cause::left_behind ? verdict.facts : std::vector<std::string>();
  const bool as_before = verdict.cause == episode.cause && facts == episode.facts;
  if (!is_news && (as_before || ++episode.revisions > most_revisions)) return;
  episode = {std::max(episode.state, state), verdict.cause,
             verdict.proven || verdict.cause == model::Cause::left_behind, episode.revisions, facts};

  evidence.job = observer_.job;
  if (is_news) note(EventKind::suspect, verdict.summary);
  if (state == State::hung) outcome_.verdict = verdict;
  finale_.note_diagnosis(verdict);
  if (!verdict.groups.empty()) outcome_.program = verdict.groups[0].program;
  reporter_.save(std::move(evidence), std::move(verdict),
                 state == State::hung ? "Left the job running, as --on-hang report asks." : "Left the job running.",
                 !is_news);
  if (is_news) state == State::hung ? reporter_.print_report() : reporter_.print_notice(nullptr);
}

// All that takes time comes before the agents confirm, or after they have signalled.
void Attempt::end_job(model::Evidence evidence, model::Verdict verdict, const judge::gate::Permit& permit) {
  observer_.job.time_left = scheduler::time_left(setting_.allocation);
  Ending ending(observer_, setting_.fleet, options_.rules);
  if (!ending.begin(permit)) return look_again_in("", soon);
  ended_by_us_ = true;
  observer_.duty.attend = [attend = observer_.duty.attend] { return attend(), true; };

  evidence.job = observer_.job;
  note(EventKind::ended_job, verdict.summary);
  outcome_.verdict = verdict;
  if (!verdict.groups.empty()) outcome_.program = verdict.groups[0].program;
  outcome_.open_files = files_being_written(evidence);
  std::string action = words_on_ending(evidence.job, verdict, options_.on_hang == OnHang::restart);
  reporter_.save_quietly(std::move(evidence), std::move(verdict), std::move(action), false);
  ending.await_signalled();
  reporter_.print_report();
  reporter_.notify();
  await_the_end(ending);
  ending.finish_off(setting_.children, pid_);
}

void Attempt::await_the_end(Ending& ending) {
  // A trap that only says goodbye is over by then.
  constexpr Seconds worth_a_word{1};
  const auto is_clean = [&] { return !ending.is_cleaning_up(); };
  if (!observer_.wait_until(is_clean, worth_a_word)) {
    say("waiting for the job's own clean-up, for as long as that makes progress");
    while (!observer_.wait_until(is_clean, options_.rules.patience)) continue;
  }
  outcome_.remains = ending.remains();
  if (outcome_.remains->survivors.empty()) return;
  say("the kernel holds on to these processes until their call returns: " +
      model::shortened(model::listed(outcome_.remains->survivors), 200));
  if (options_.on_hang != OnHang::restart) return;
  // No new attempt can start beside them, but a mount that comes back lets them go.
  const Seconds limit = std::clamp(options_.rules.shortest_limit() * 5, Seconds(15), Seconds(600));
  say(fmt::format("waiting up to {} for them before a restart", model::spoken(limit)));
  observer_.wait_until([&] { return ending.remains().survivors.empty() || setting_.signals.told_to_end(); }, limit);
  outcome_.remains = ending.remains();
}

// Its clean-up is left to its agents, since the other tasks need watching.
bool Attempt::end_task(const model::TaskVerdict& task, const judge::gate::Permit& permit) {
  Ending ending(observer_, setting_.fleet, options_.rules);
  if (!ending.begin(permit)) return false;
  observer_.tasks.end(task);
  const Observer::Duty duty = std::exchange(observer_.duty, {});
  ending.await_signalled();
  observer_.duty = duty;
  if (ending.line_runs_on() && task.command.find_first_of(";&|") != std::string::npos)
    say(fmt::format(
        "the launcher's shell could not be made to give up the line of task {}, so its later steps may still run",
        task.number));
  return true;
}

void Attempt::act_on_tasks(model::Evidence evidence, judge::Judgement judgement,
                           const std::vector<std::string>& looked_at) {
  model::Verdict& verdict = judgement.verdict;
  std::set<std::string> waiting;
  std::set<std::string> proven;
  for (const model::TaskVerdict& task : verdict.tasks) {
    if (task.state == TaskState::waiting_its_turn) waiting.insert(task.part);
    if (task.state != TaskState::ended && task.finding && task.finding->proven) proven.insert(task.part);
  }
  for (const auto& task : proven) observer_.pacing.note_proof(task);
  observer_.pacing.hold_tasks(waiting, {looked_at.begin(), looked_at.end()});
  for (const auto& task : looked_at) lookout_.looked_deeply(task, observer_.clock(), proven.contains(task));
  for (const auto& [task, delay] : judgement.nearly) look_again_in(task, delay);

  std::vector<model::TaskVerdict> news;
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.state != TaskState::suspect && task.state != TaskState::hung) continue;
    if (const auto nearly = judgement.nearly.find(task.part);
        nearly != judgement.nearly.end() && nearly->second < about_to_end)
      continue;
    if (task.state == TaskState::hung && options_.on_hang != OnHang::report) {
      if (!end_task(task, judgement.permits.at(task.part))) {
        judge::withdraw(task, verdict);
        look_again_in(task.part, soon);
        continue;
      }
      task.state = TaskState::ended;
      episodes_.erase(task.part);
    } else {
      const State state = judge::gate::state_of(task);
      if (state <= episodes_[task.part].state) continue;
      episodes_[task.part] = {state, task.finding->cause, task.finding->proven};
      task_numbers_[task.part] = task.number;
    }
    note(task.state == TaskState::ended ? EventKind::ended_task : EventKind::suspect,
         fmt::format("Task {}: {}", task.number, task.finding->summary));
    news.push_back(task);
  }
  std::erase_if(episodes_,
                [&](const auto& entry) { return !entry.first.empty() && !evidence.tasks.contains(entry.first); });
  if (news.empty()) return;

  const bool any_ended = observer_.tasks.has_ended_any();
  if (any_ended) outcome_.verdict = verdict;
  finale_.note_diagnosis(verdict);
  reporter_.save(std::move(evidence), std::move(verdict),
                 any_ended ? "Ended only the hung tasks; rerun.txt lists them." : "Left the tasks running.", true);
  for (const model::TaskVerdict& task : news) {
    if (task.state == TaskState::ended) {
      say(fmt::format("ended task {} ({}). {}", task.number, model::shortened(task.command, 80),
                      task.finding->summary));
    } else {
      reporter_.print_notice(&task);
    }
  }
}

}  // namespace hangdog::supervisor
