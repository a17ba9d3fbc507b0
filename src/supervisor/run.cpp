#include "supervisor/run.hpp"

#include <fmt/core.h>

#include "history/record.hpp"
#include "model/text.hpp"
#include "report/mask.hpp"
#include "supervisor/command/job_environment.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/learner.hpp"
#include "supervisor/loop/run_attempt.hpp"
#include "supervisor/reporting/concealing.hpp"
#include "supervisor/restart/recovery.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

// The job's end must not wait for a home folder that does not answer.
constexpr sys::Seconds history_limit{1};

history::Outcome outcome_for_history(const Outcome& outcome, const Signals& signals) {
  using enum history::Outcome;
  const model::State state = outcome.verdict ? outcome.verdict->state : model::State::finished;
  if (state == model::State::hung || state == model::State::crashed) {
    return outcome.verdict->cause == model::Cause::node_lost ? node_failed
           : state == model::State::hung                     ? hung
                                                             : crashed;
  }
  if (outcome.reached_its_limit) return timed_out;
  return outcome.status == 0 ? finished : signals.told_to_end() ? cancelled : error;
}

void remember(const Outcome& outcome, const Signals& signals, const Learner* learner) {
  const model::Job& job = outcome.job;
  if (job.command.empty()) return;
  history::Record record{job.scheduler.empty() ? "" : job.raw_id, static_cast<int64_t>(sys::wall_clock()), job.hosts,
                         outcome_for_history(outcome, signals)};
  // A whole command line may have been given as one word, by mistake.
  const std::string first_word = job.command[0].substr(0, job.command[0].find(' '));
  record.program = concealed_name(outcome.program.empty() ? model::base_name(first_word) : outcome.program);
  if (job.id != job.raw_id) record.array_task = job.id;
  record.mpi_library = job.mpi_library;
  if (learner != nullptr && record.outcome == history::Outcome::finished && !signals.told_to_end())
    record.lesson = learner->lesson_of(outcome);
  if (outcome.verdict)
    std::tie(record.cause, record.proven, record.culprits) =
        std::tie(outcome.verdict->cause, outcome.verdict->proven, outcome.verdict->culprits.hosts);
  try {
    const auto saved = sys::in_child(history_limit, [&] {
      history::save(record);
      return std::string();
    });
    if (!saved) throw std::runtime_error("its folder does not answer");
  } catch (const std::runtime_error& error) {
    say(fmt::format("this run is not in the history: {}", error.what()));
  }
}

// It returns only once the script has had its signal, so that its next line does not run.
void cancel(const scheduler::Allocation& allocation, Signals& signals) {
  // A busy controller can take this long.
  constexpr model::Seconds time_for_the_signal{60};
  // The scheduler signals the processes one by one.
  constexpr model::Seconds time_for_the_others{1};
  if (allocation.job_id.empty()) return say("this is no job of a scheduler, so there is nothing more to cancel");
  say(fmt::format("cancelling job {}, as --on-hang cancel asks", allocation.job_name));
  try {
    scheduler::answer_of(allocation.scheduler->cancellation(allocation), time_for_the_signal);
  } catch (const std::runtime_error& error) {
    return say(fmt::format("cannot cancel the job: {}", error.what()));
  }
  for (const sys::Instant end = sys::now() + time_for_the_signal; !signals.told_to_end() && sys::now() < end;
       signals.pass_on(0)) {
    pollfd arrival{signals.fd(), POLLIN, 0};
    poll(&arrival, 1, sys::milliseconds_until(end));
  }
  sys::sleep_for(time_for_the_others);
}

}  // namespace

model::Exit run(RunOptions options) {
  const auto allocation = scheduler::find_allocation(sys::own_environment(), options.hosts, options.command);
  if (options.resubmit && !allocation.scheduler->traits.avoids_nodes)
    throw std::invalid_argument("--resubmit works only inside a Slurm batch job");
  const std::string id = allocation.job_id.empty() ? std::to_string(getpid()) : allocation.job_name;
  mask().learn_command(options.command);
  mask().learn_command({options.resume});
  const Learner learner(options, allocation);
  if (options.rules.learns) learner.set_limit(options.rules);
  Archive archive = options.out.empty() ? Archive::of_notices(id) : Archive(options.out);
  if (!options.out.empty()) archive.check_or_fall_back();
  scheduler::Placement placement(allocation, options.spare_nodes);
  Checkpoints checkpoints(
      {options.command, sys::read_link("/proc/self/cwd").value_or(""), options.checkpoint, options.resume,
       options.on_hang == OnHang::restart, sys::read_link("/proc/self/fd/0").value_or("")},
      times_resubmitted() > 0);
  std::optional<RecorderPath> recorder;
  if (options.recorder) recorder.emplace(allocation);

  Signals signals;
  sys::Children children;
  EventLoop loop(allocation, agent_timing(options.rules, allocation.hosts.size()), children);
  Reporter reporter(options, allocation, archive, checkpoints);
  const RunContext context{options, allocation, id,       recorder ? recorder->path() : "", signals, children,
                           loop,    reporter,   placement};
  Recovery recovery(context, checkpoints);
  Outcome outcome;
  uint32_t attempts = 0;
  auto command = recovery.first_command();
  try {
    while (!command.empty()) {
      outcome = run_attempt(context, std::move(command), ++attempts);
      // A later attempt does only part of the work.
      remember(outcome, signals, attempts == 1 ? &learner : nullptr);
      command = recovery.next_command(outcome);
    }
    reporter.finish();
    if (outcome.was_ended && options.on_hang == OnHang::cancel) cancel(allocation, signals);
  } catch (const std::exception& error) {
    throw FailedLater(error.what());
  }
  return outcome.signal ? model::Exit{.signal = outcome.signal} : model::Exit{.code = outcome.status};
}

}  // namespace hangdog::supervisor
