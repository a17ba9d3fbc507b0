#include "supervisor/attempt.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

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

model::Job describe_job(const Setting& setting, std::vector<std::string> command) {
  const scheduler::Allocation& allocation = setting.allocation;
  return {setting.job_id,
          allocation.scheduler_name(),
          std::move(command),
          sys::read_link("/proc/self/cwd").value_or(""),
          setting.placement.in_use(),
          allocation.cores};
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
                    earlier_output_};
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
                      if (relay_.saw_progress()) observer_.pacing.credit_all();
                      observer_.duty.descriptors = {setting_.signals.fd(), relay_.fd()};
                      // The signal of its end may have been read just now.
                      setting_.children.collect();
                      return !is_over();
                    }};
  return std::nullopt;
}

Outcome Attempt::run() {
  if (const auto failure = start()) return {*failure};
  try {
    while (!is_over() && !ended_by_us_) watch_once();
    observer_.duty = {};
    relay_.drain();
    if (!ended_by_us_) conclude();
  } catch (const std::exception& error) {
    say(fmt::format("cannot go on watching ({}); the job is left to run", error.what()));
    for (pollfd signals{setting_.signals.fd(), POLLIN, 0}; !is_over() && !ended_by_us_; setting_.children.collect()) {
      poll(&signals, 1, 1000);
      setting_.signals.pass_on(pid_);
    }
  }
  outcome_.job = observer_.job;
  outcome_.status = ended_by_us_ || observer_.tasks.has_ended_any()
                        ? ended_a_hang
                        : sys::shell_status(setting_.children.status(pid_).value_or(0));
  return outcome_;
}

void Attempt::watch_once() {
  const auto terminated = [this] { return finale_.is_newly_terminated(); };
  observer_.wait_until(terminated, std::min(pulse_interval(options_.rules), Seconds(0.5)));
  if (is_over()) return;
  if (terminated()) return finale_.save_before_the_end(model::Occasion::terminated);
  finale_.mind_the_time_limit();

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
  const Observer::Tasks scope = tasks == std::vector<std::string>{""} ? Observer::Tasks() : tasks;
  model::Evidence evidence = observer_.look_lightly(scope, Seconds(plan.deep.empty() ? 0.1 : 0.01));
  if (is_over()) return;
  if (plan.deep.empty()) {
    const bool allowed = std::any_of(plan.light.begin(), plan.light.end(), [this](const auto& task) {
      return lookout_.may_go_deep(task, observer_.clock());
    });
    if (!allowed || !judge::is_worth_a_deep_look(evidence)) return;
  }
  model::Verdict verdict = examine(observer_, scope, evidence);
  if (is_over()) return;
  if (holds(tasks, "") && (verdict.tasks.empty() || verdict.culprits.tasks.empty())) {
    lookout_.looked_deeply("", observer_.clock(), verdict.proven);
    act_on_job(std::move(evidence), std::move(verdict));
  } else {
    act_on_tasks(std::move(evidence), std::move(verdict), tasks);
  }
}

void Attempt::conclude() {
  const bool crashed = finale_.conclude(setting_.children.status(pid_).value_or(0), earlier_output_);
  if (crashed && options_.on_hang == OnHang::restart) end_job();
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
  note(EventKind::moving_again, words);
  say(words);
}

void Attempt::act_on_job(model::Evidence evidence, model::Verdict verdict) {
  if (verdict.state == State::moving) {
    if (episodes_.contains("") && episodes_[""].lasting) moves_again("");
    return;
  }
  if (verdict.proven) observer_.pacing.note_proof("");
  const bool ends = verdict.state == State::hung && options_.on_hang != OnHang::report;
  Episode& episode = episodes_[""];
  const bool is_news = verdict.state > episode.state;
  // Where a proof is about to be acted on, a notice first would only be noise.
  const Seconds silence = verdict.silence.value_or(Seconds(0));
  if (is_news && verdict.proven && verdict.state == State::suspect && silence > Seconds(1) && silence < Seconds(5))
    return lookout_.look_again_soon("");
  if (is_news && verdict.cause == model::Cause::node_lost && verdict.state == State::suspect &&
      setting_.fleet.is_inquiring())
    return lookout_.look_again_soon("");
  constexpr int most_revisions = 6;
  const auto facts = verdict.cause == model::Cause::left_behind ? verdict.facts : std::vector<std::string>();
  const bool as_before = verdict.cause == episode.cause && facts == episode.facts;
  if (!is_news && (as_before || ++episode.revisions > most_revisions)) return;
  episode = {std::max(episode.state, verdict.state), verdict.cause,
             verdict.proven || verdict.cause == model::Cause::left_behind, episode.revisions, facts};

  if (ends) observer_.job.time_left = scheduler::time_left(setting_.allocation);
  evidence.job = observer_.job;
  if (is_news) note(ends ? EventKind::ended_job : EventKind::suspect, verdict.summary);
  const std::string action = ends ? words_on_ending(evidence.job, verdict, options_.on_hang == OnHang::restart)
                             : verdict.state == State::hung ? "Left the job running, as --on-hang report asks."
                                                            : "Left the job running.";
  const State state = verdict.state;
  if (state == State::hung) outcome_.verdict = verdict;
  if (!verdict.groups.empty()) outcome_.program = verdict.groups[0].program;
  if (ends) outcome_.open_files = files_being_written(evidence);
  reporter_.save(std::move(evidence), std::move(verdict), action, !is_news);
  if (is_news && state == State::suspect) reporter_.print_notice(nullptr);
  if (ends) end_job();
  ended_by_us_ = ends;
  if (is_news && state == State::hung) reporter_.print_report();
  if (outcome_.ending && !outcome_.ending->survivors.empty()) {
    say("the kernel holds on to these processes until their call returns: " +
        model::shortened(model::listed(outcome_.ending->survivors), 200));
    if (options_.on_hang == OnHang::restart) outwait_survivors();
  }
}

// No new attempt can start beside them, but a mount that comes back lets them go.
void Attempt::outwait_survivors() {
  const Seconds limit = std::clamp(options_.rules.shortest_limit() * 5, Seconds(15), Seconds(600));
  say(fmt::format("waiting up to {} for them before a restart", model::spoken(limit)));
  const sys::Instant deadline = sys::now() + limit;
  while (!outcome_.ending->survivors.empty() && sys::now() < deadline && !setting_.signals.told_to_end()) {
    outcome_.ending = observer_.end(std::nullopt);
    setting_.signals.pass_on(0);
  }
}

void Attempt::end_job() {
  observer_.duty = {};
  outcome_.ending = observer_.end(std::nullopt);
  // In case its agent could not.
  if (!is_over()) kill(pid_, SIGKILL);
}

void Attempt::act_on_tasks(model::Evidence evidence, model::Verdict verdict,
                           const std::vector<std::string>& looked_at) {
  std::set<std::string> waiting;
  std::vector<model::TaskVerdict> news;
  std::set<std::string> proven;
  for (model::TaskVerdict& task : verdict.tasks) {
    if (task.state == TaskState::waiting_its_turn) waiting.insert(task.part);
    if (task.state != TaskState::suspect && task.state != TaskState::hung) continue;
    if (task.finding->proven) {
      proven.insert(task.part);
      observer_.pacing.note_proof(task.part);
    }
    const State state = task.state == TaskState::hung ? State::hung : State::suspect;
    Episode& episode = episodes_[task.part];
    if (state <= episode.state) continue;
    episode = {state, task.finding->cause, task.finding->proven};
    task_numbers_[task.part] = task.number;
    if (state == State::hung && options_.on_hang != OnHang::report) {
      task.state = TaskState::ended;
      observer_.tasks.end(task);
      episodes_.erase(task.part);
    }
    note(task.state == TaskState::ended ? EventKind::ended_task : EventKind::suspect,
         fmt::format("Task {}: {}", task.number, task.finding->summary));
    news.push_back(task);
  }
  observer_.pacing.hold_tasks(waiting, {looked_at.begin(), looked_at.end()});
  for (const auto& task : looked_at) lookout_.looked_deeply(task, observer_.clock(), proven.contains(task));
  std::erase_if(episodes_,
                [&](const auto& entry) { return !entry.first.empty() && !evidence.tasks.contains(entry.first); });
  if (news.empty()) return;

  const bool any_ended = observer_.tasks.has_ended_any();
  if (any_ended) outcome_.verdict = verdict;
  reporter_.save(std::move(evidence), std::move(verdict),
                 any_ended ? "Ended only the hung tasks; rerun.txt lists them." : "Left the tasks running.", true);
  for (const model::TaskVerdict& task : news) {
    if (task.state != TaskState::ended) {
      reporter_.print_notice(&task);
      continue;
    }
    const Observer::Duty duty = std::exchange(observer_.duty, {});
    observer_.end(task.part);
    observer_.duty = duty;
    say(fmt::format("ended task {} ({}). {}", task.number, model::shortened(task.command, 80), task.finding->summary));
  }
}

}  // namespace hangdog::supervisor
