#include "supervisor/reporting/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "judge/pacing.hpp"
#include "model/text.hpp"
#include "report/files.hpp"
#include "report/mask.hpp"
#include "report/phrases.hpp"
#include "report/text.hpp"
#include "report/vetoes.hpp"
#include "report/wording.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/concealing.hpp"
#include "supervisor/reporting/last_reports.hpp"
#include "supervisor/reporting/notification.hpp"
#include "sys/account.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// A mail may take long, and the job's end must not wait for it.
constexpr sys::Seconds notify_limit{3};

std::string core_hours(model::Seconds time, int cores) { return report::hours_of(time * cores, "core"); }

// A script that is killed leaves its children running, so they are named too. A launcher ends its ranks.
std::map<std::string, std::string> kill_commands(const model::Evidence& evidence) {
  std::map<std::string, std::string> commands;
  std::map<std::string, const model::Node*> first_nodes;
  for (const model::Node& node : evidence.nodes) {
    for (const model::Process& process : node.processes) {
      const std::string& task = process.identity.part.task;
      if (task.empty() && node.host != sys::host_name() && evidence.nodes.size() > 1) continue;
      if (first_nodes.try_emplace(task, &node).first->second != &node || process.identity.world_size > 1) continue;
      commands.try_emplace(task, "kill").first->second += fmt::format(" {}", process.pid);
    }
  }
  return commands;
}

// What will become of a suspect. It promises no more than the gate would allow.
std::string outlook(const RunOptions& options, const std::optional<model::Veto>& veto,
                    std::optional<model::Seconds> limit, const model::Observations& seen) {
  using enum model::VetoReason;
  const model::Rules& rules = options.rules;
  const model::VetoReason reason = veto ? veto->reason : working;
  if (options.on_hang == OnHang::report) return "With --on-hang report, hangdog ends nothing";
  if (reason == out_of_view || reason == suspended || reason == waits_its_turn)
    return "While that lasts, not even --max-silence ends it";
  if (reason == tasks_run) return "It is judged again once the rest is over";
  if (reason == too_soon) return "It will be ended then, unless it moves";
  if (model::find_kind(seen, "only-a-side-thread-writes") != nullptr ||
      model::find_kind(seen, "output-repeats") != nullptr)
    return "While it writes, --max-silence ends it only together with --progress";
  const bool* loops_output_counts = veto ? std::get_if<bool>(&veto->what["its_output_counts"]) : nullptr;
  if (reason == background_loop && (!limit || rules.learns || (loops_output_counts != nullptr && *loops_output_counts)))
    return "To have such a hang ended, put `hangdog run --` on the line that starts the program";
  const bool computes = reason == gpu_busy || model::find_kind(seen, "computes-without-progress") != nullptr;
  if (computes && (!limit || rules.learns))
    return "To have such a silence ended, give --max-silence a time, since `auto` ends nothing that computes";
  if (limit)
    return fmt::format("It will be ended if none of it makes progress for {} {}",
                       rules.learns ? "the learned limit of" : "--max-silence", model::as_option(*limit));
  if (rules.learns) return "--max-silence auto has too little to learn from, and has set no limit";
  return "To have such a silence ended, add --max-silence auto, which learns a limit from three healthy runs";
}

std::string words_on_ending(const model::Job& job, const model::Verdict& verdict, bool may_restart) {
  std::string words = may_restart ? "Ended this attempt" : "Ended the job";
  if (job.cores == 0) return words + ".";
  if (job.time_left && !may_restart)
    words += fmt::format(", which saves {} of its time limit", core_hours(*job.time_left, job.cores));
  return words + fmt::format(". The hang cost {}.", core_hours(verdict.silence.value_or(model::Seconds(0)), job.cores));
}

std::string words_on(const SaveReport& report, OnHang on_hang) {
  switch (report.deed) {
    case Deed::left_job:
      return "Left the job running.";
    case Deed::left_job_as_asked:
      return "Left the job running, as --on-hang report asks.";
    case Deed::left_tasks:
      return "Left the tasks running.";
    case Deed::ended_job:
      return words_on_ending(report.evidence.job, report.verdict, on_hang == OnHang::restart);
    case Deed::ended_tasks:
      return "Ended only the hung tasks; rerun.txt lists them.";
    case Deed::time_limit:
      return "The time limit is about to end the job.";
    case Deed::sigterm:
      return "The job got SIGTERM.";
    case Deed::nothing:
      break;
  }
  return "";
}

std::string tasks_in_words(std::vector<model::TaskVerdict> tasks) {
  tasks[0].command = concealed_script(tasks[0].command, tasks[0].folder);
  return report::in_words(tasks);
}

// A job that is only near its time limit may yet finish.
bool tells_of_a_failure(const SaveReport& report) {
  if (report.deed == Deed::nothing) return report.verdict.state != model::State::finished;
  return report.deed == Deed::ended_job || report.deed == Deed::ended_tasks || report.deed == Deed::sigterm;
}

}  // namespace

void Reporter::perform(NoteEvent order) {
  constexpr size_t most_events = 2000;
  if (order.kind == model::EventKind::start || order.kind == model::EventKind::restart) attempt_began_ = now_;
  if (timeline_.size() < most_events) timeline_.push_back({order.kind, now_, now_, std::move(order.text)});
}

void Reporter::perform(const NoteProgress& order) {
  now_ = attempt_began_ + order.clock;
  std::erase_if(timeline_, [this](const auto& event) {
    return event.kind == model::EventKind::progress && event.from >= attempt_began_;
  });
  for (const auto& [from, to] : order.stretches)
    timeline_.push_back({model::EventKind::progress, attempt_began_ + from, attempt_began_ + to});
}

void Reporter::perform(SaveReport order) {
  if (order.deed == Deed::ended_job || order.deed == Deed::ended_tasks) report::reword_after_an_ending(order.verdict);
  model::Evidence& evidence = order.evidence;
  const model::Verdict& verdict = order.verdict;
  const bool revises = order.revises;
  std::string action = words_on(order, options_.on_hang);
  if (verdict.state == model::State::timed_out && verdict.cause && verdict.silence && evidence.job.cores > 0) {
    action += fmt::format(" The standstill cost {}.", core_hours(*verdict.silence, evidence.job.cores));
  }
  has_failed_ |= tells_of_a_failure(order);
  is_news_ = folder_.empty() || !revises || !verdict.culprits.tasks.empty();
  incident_ = {.job = evidence.job,
               .taken_at = evidence.taken_at,
               .checkpoint_advice = verdict.state == model::State::moving ? std::vector<std::string>()
                                                                          : checkpoints_.advice(evidence, verdict),
               .action = std::move(action),
               .timeline = timeline_};
  rules_ = evidence.rules;
  paces_ = evidence.paces;
  kill_commands_ = kill_commands(evidence);
  store(std::move(order.evidence), std::move(order.verdict), revises);
}

void Reporter::store(model::Evidence evidence, model::Verdict verdict, bool revises) {
  const std::string rerun = report::rerun_list(verdict);
  incident_.verdict = std::move(verdict);
  model::Saved saved{std::move(evidence), std::move(incident_)};
  conceal(saved);
  folder_ = archive_.save(saved, rerun, revises);
  incident_ = saved.incident;
  keep_a_copy();
  if (is_aside_) to_bring_.emplace(std::move(saved), rerun);
  if (is_over_) bring_to_the_jobs_folder();
}

void Reporter::bring_to_the_jobs_folder() {
  if (!has_failed_ || !to_bring_) return;
  const auto [last, rerun] = std::move(*to_bring_);
  to_bring_.reset();
  is_aside_ = false;
  folder_ = archive_.move_to("hangdog-" + incident_.job.id, last, rerun).value_or(folder_);
}

void Reporter::note_exit_of_the_command(bool on_sigterm) {
  // The scheduler may kill us before the next report, so the last one goes to the job's folder at once.
  const bool is_cut_off = on_sigterm && !allocation_.job_id.empty();
  has_failed_ |= is_cut_off;
  is_over_ = is_cut_off || options_.on_hang != OnHang::restart;
  if (is_over_) bring_to_the_jobs_folder();
}

void Reporter::finish() {
  bring_to_the_jobs_folder();
  const bool is_elsewhere = !folder_.empty() && folder_ != printed_folder_;
  if (has_failed_ && options_.out.empty() && is_elsewhere) say("Report: " + folder_ + "/report.txt");
}

void Reporter::perform(NoteRecovery /*order*/) {
  incident_.action += " It moved again afterwards.";
  keep_a_copy();
}

void Reporter::keep_a_copy() const {
  try {
    if (!allocation_.job_id.empty()) keep_last_report(incident_);
  } catch (const std::runtime_error& error) {
    if (is_news_) say(fmt::format("`hangdog why` will not have this report once the job is over: {}", error.what()));
  }
}

void Reporter::perform(ReviseCheckpoints order) {
  model::Evidence& evidence = order.evidence;
  // As after a crash, nothing has a file open any more.
  const model::Occasion occasion = std::exchange(evidence.occasion, model::Occasion::crash);
  std::vector<std::string> advice = checkpoints_.advice(evidence, order.verdict);
  evidence.occasion = occasion;
  if (advice.empty() || advice == incident_.checkpoint_advice) return;
  say("Now that the job is over: " + advice[0]);
  incident_.checkpoint_advice = std::move(advice);
  store(std::move(order.evidence), std::move(order.verdict), true);
}

void Reporter::perform(Notify /*order*/) {
  if (!std::exchange(is_news_, false) || options_.notify.empty() || folder_.empty()) return;
  const model::Verdict& verdict = incident_.verdict;
  const auto account = sys::account_of(geteuid());
  sys::Launch launch =
      notification(options_.notify + " \"$@\"", {.id = incident_.job.id,
                                                 .user = account ? account->name : std::to_string(geteuid()),
                                                 .brief = {verdict.state, verdict.cause, verdict.summary}});
  launch.command.push_back(folder_ + "/report.txt");
  if (!folder_.starts_with("/")) launch.command.back().insert(0, job_folder_ + "/");
  launch.before_exec = [this] { [[maybe_unused]] const int ignored = chdir(job_folder_.c_str()); };
  const auto done = sys::capture(launch, notify_limit, true);
  if (done && done->status != 0)
    say(fmt::format("--notify failed with status {}: {}", done->status,
                    model::shortened(model::trim(done->errors), 200)));
}

void Reporter::perform(PrintReport /*order*/) {
  printed_folder_ = folder_;
  print(report::text_report(incident_, folder_, wants_colour(STDERR_FILENO)));
  if (!allocation_.job_id.empty()) tell_the_scheduler();
}

void Reporter::perform(const PrintTasks& order) {
  const model::TaskVerdict& first = order.tasks[0];
  const std::string tasks = tasks_in_words(order.tasks);
  say(first.state == model::TaskState::ended
          ? fmt::format("ended {}. {}", tasks, first.finding.value_or(model::Finding()).summary)
          : fmt::format("suspect: {} may be stuck too, in the same way as an earlier task", tasks));
}

void Reporter::perform(PrintSlowdown /*order*/) const {
  say(fmt::format("slow: {} {}", report::headline(incident_), incident_.verdict.summary));
  say("Left running." + (folder_.empty() ? "" : " Report: " + folder_ + "/report.txt"));
}

void Reporter::tell_the_scheduler() const {
  const model::Verdict& verdict = incident_.verdict;
  const std::string line = fmt::format("{} {} `hangdog why {}` has the report.", report::headline(incident_),
                                       verdict.summary, incident_.job.id);
  print_unless_it_is_there("hangdog: " + model::printable(line) + "\n",
                           allocation_.scheduler->output_files(allocation_));
  if (verdict.state != model::State::hung || !verdict.cause) return;
  try {
    allocation_.scheduler->mark_job(allocation_, fmt::format("hung ({})", model::name_of(*verdict.cause)));
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot note the hang in {}'s record of the job: {}", incident_.job.scheduler, error.what()));
  }
}

void Reporter::perform(const PrintNotice& order) const {
  const model::TaskVerdict* task = order.tasks.empty() ? nullptr : order.tasks.data();
  const model::Verdict& verdict = incident_.verdict;
  const model::Job& job = incident_.job;
  const model::Seconds silence = (task != nullptr ? task->silence : verdict.silence).value_or(model::Seconds(0));
  const auto kill_command = [this](const std::string& part) {
    return kill_commands_.contains(part) ? kill_commands_.at(part) : "kill";
  };
  std::string what = report::headline(incident_) + " " + verdict.summary;
  std::string how_to_end = job.scheduler.empty()
                               ? kill_command("")
                               : model::shell_line(allocation_.scheduler->cancellation(allocation_).command);
  if (task != nullptr) {
    what = fmt::format("{} may be stuck, with no progress for {}. {}", tasks_in_words(order.tasks),
                       model::spoken(silence), task->finding->summary);
    how_to_end = kill_command(task->part);
    if (job.hosts.size() > 1) how_to_end.insert(0, allocation_.scheduler->way_onto(allocation_, task->host) + " ");
  }
  const auto& veto = task != nullptr ? task->veto : verdict.veto;
  if (veto) what += " " + report::explain_veto(*veto);
  print(fmt::format(
      "hangdog: suspect: {}\nhangdog: Left running. {}. To end {} now: {}\n{}", model::printable(mask().text(what)),
      outlook(options_, veto, judge::silence_limit(rules_, paces_, task != nullptr ? task->part : ""),
              task != nullptr ? task->finding->observations : verdict.observations),
      order.tasks.size() > 1 ? fmt::format("task {}", order.tasks[0].number) : "it", model::printable(how_to_end),
      folder_.empty() ? "" : "hangdog: Report: " + model::printable(folder_) + "/report.txt\n"));
}

}  // namespace hangdog::supervisor
