#include "supervisor/loop/run_attempt.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstring>

#include "supervisor/command/job_environment.hpp"
#include "supervisor/command/last_words.hpp"
#include "supervisor/command/relay.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/reporting/concealing.hpp"
#include "supervisor/state/attempt.hpp"
#include "sys/birthmark.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// An exec that takes longer is held up by its file system, and the job is watched meanwhile.
constexpr Seconds exec_limit{0.5};
// The list is on one of the job's file systems, which may not answer.
constexpr Seconds task_list_limit{1};

model::Job describe_job(const RunContext& context, std::vector<std::string> command) {
  const scheduler::Allocation& allocation = context.allocation;
  return {.id = context.job_id,
          .scheduler = std::string(allocation.scheduler->traits.name),
          .command = std::move(command),
          .folder = sys::read_link("/proc/self/cwd").value_or(""),
          .hosts = context.placement.in_use(),
          .cores = allocation.cores,
          .raw_id = allocation.job_id.empty() ? context.job_id : allocation.job_id};
}

link::Watch watch_for(const RunContext& context) {
  const RunOptions& options = context.options;
  return {.mark = make_mark(),
          .root_host = context.allocation.own_host,
          .supervisor = getpid(),
          .inherited = inherited_identity(sys::own_environment()),
          .children_are_tasks = options.tasks,
          .progress_pattern = options.progress,
          .interval = pulse_interval(options.rules, context.placement.in_use().size()),
          .earlier_output = own_output_lengths(),
          .with_footprint = options.on_hang == OnHang::restart,
          .with_recorder = !context.recorder.empty(),
          .spans_nodes = context.allocation.hosts.size() > 1};
}

// Its reader must see the end when the job closes it. A relay has a copy of its own.
void let_go_of_the_output() {
  struct stat output {};
  if (fstat(STDOUT_FILENO, &output) != 0 || !(S_ISFIFO(output.st_mode) || S_ISSOCK(output.st_mode))) return;
  dup2(sys::Fd(open("/dev/null", O_WRONLY | O_CLOEXEC)).get(), STDOUT_FILENO);
}

// Carries out an attempt's actions on the command and on reports, and feeds it their events.
class Driver {
 public:
  Driver(const RunContext& context, std::vector<std::string> command, uint32_t number)
      : context_(context),
        loop_(context.loop),
        relay_(context.options.progress),
        attempt_(context.options, loop_.agents(), describe_job(context, std::move(command)), watch_for(context),
                 number) {}

  Outcome run() {
    try {
      loop_.run({[this](Event event) { return take_step(std::move(event)); }, [this] { return attempt_.is_finished(); },
                 [this] { return longest_sleep(); }, [this](Action& action) { std::visit(*this, action); },
                 [this] { return gather(); }});
      if (attempt_.ended_the_job) relay_.drain();
    } catch (const std::exception& error) {
      if (pid_ == 0) throw;
      say(fmt::format("cannot go on watching ({}); the job is left to run", error.what()));
      wait_unwatched();
    }
    return std::move(attempt_.outcome);
  }

  void operator()(StartCommand& /*order*/) {
    sys::Launch launch{attempt_.observer.job.command,
                       job_environment(sys::own_environment(), attempt_.watch.mark, context_.recorder,
                                       context_.allocation, attempt_.observer.job.command),
                       false};
    context_.placement.confine(launch.command, *launch.environment);
    launch.as_bash_would = sys::was_started_by_bash();
    launch.before_exec = [this] {
      relay_.connect();
      context_.signals.restore();
      sys::take_birthmark(attempt_.watch.mark);
    };
    const sys::Started started = sys::start(launch);
    context_.children.expect(pid_ = started.pid);
    relay_.let_go();
    if (attempt_.options.on_hang != OnHang::restart) let_go_of_the_output();
    loop_.feed(CommandStarted{pid_});
    if (const int error = sys::exec_error(started, sys::now() + exec_limit); error != 0) {
      const std::string& word = launch.command[0];
      // A whole command line may have been given as one word.
      const std::string program = word.find_first_of(" =") == std::string::npos ? word : concealed_script(word);
      say(fmt::format("cannot run {}: {}", program, std::strerror(error)));
      loop_.feed(CommandFailed{error == ENOENT ? 127 : 126});
    }
  }

  void operator()(KillCommand& /*order*/) { context_.children.dismiss(pid_, SIGKILL); }

  void operator()(AskTimeLeft& /*order*/) {
    loop_.feed(TimeLeftKnown{context_.allocation.scheduler->time_left(context_.allocation)});
  }

  void operator()(ReadTaskList& order) {
    const auto read = [&] { return sys::read_file(order.path).value_or(""); };
    loop_.feed(TaskListRead{order.path.empty() ? "" : sys::in_child(task_list_limit, read).value_or("")});
  }

  void operator()(ReadLastWords& /*order*/) { loop_.feed(read_last_words(attempt_.watch.earlier_output)); }

  // The loop has dealt with those about agents, so the rest are about reports.
  void operator()(auto& order) {
    if constexpr (requires { context_.reporter.perform(std::move(order)); })
      context_.reporter.perform(std::move(order));
  }

 private:
  // Nothing tells us when the command makes a process group. Most that do so, do it at once.
  model::Seconds longest_sleep() const {
    constexpr model::Seconds shortest{0.002};
    return std::min(attempt_.longest_sleep(), shortest + model::Seconds(sys::now() - began_) / 4);
  }

  Actions take_step(Event event) {
    Actions actions = step(attempt_, std::move(event));
    // A step that throws has ordered nothing, whatever it has noted.
    has_ordered_the_end_ = attempt_.ended_the_job;
    return actions;
  }

  std::optional<model::Exit> exit_of_command() {
    context_.children.collect();
    const auto status = context_.children.status(pid_);
    if (!status) return std::nullopt;
    return WIFSIGNALED(*status) ? model::Exit{.signal = WTERMSIG(*status)} : model::Exit{.code = WEXITSTATUS(*status)};
  }

  void pass_signals_on() {
    for (const int number : context_.signals.pass_on(context_.children.status(pid_) ? 0 : pid_))
      loop_.feed(SignalSeen{number});
  }

  std::vector<int> gather() {
    // A signal that comes before the job is kept for it.
    if (pid_ == 0) return {};
    pass_signals_on();
    if (auto match = relay_.take_match()) loop_.feed(std::move(*match));
    // After the signals, since that of its end may have been read just now.
    if (const auto exit = attempt_.exit ? std::nullopt : exit_of_command()) {
      if (!attempt_.ended_the_job) relay_.drain();
      pass_signals_on();
      context_.reporter.note_exit_of_the_command(attempt_.signals.contains(SIGTERM));
      loop_.feed(CommandExited{*exit});
    }
    return {context_.signals.fd(), relay_.fd()};
  }

  void wait_unwatched() {
    if (attempt_.is_finished()) return;
    attempt_.ended_the_job = has_ordered_the_end_;
    // SIGCHLD wakes us; this is in case another reader has taken it.
    constexpr int milliseconds_between_checks = 1000;
    for (pollfd arrival{context_.signals.fd(), POLLIN, 0};
         !attempt_.ended_the_job && !(attempt_.exit = exit_of_command());) {
      poll(&arrival, 1, milliseconds_between_checks);
      for (const int number : context_.signals.pass_on(pid_)) attempt_.signals.insert(number);
    }
    sum_up(attempt_);
  }

  const RunContext& context_;
  EventLoop& loop_;
  Relay relay_;
  Attempt attempt_;
  sys::Instant began_ = sys::now();
  pid_t pid_ = 0;
  bool has_ordered_the_end_ = false;
};

}  // namespace

Outcome run_attempt(const RunContext& context, std::vector<std::string> command, uint32_t number) {
  context.loop.agents().use_only(context.placement.in_use());
  return Driver(context, std::move(command), number).run();
}

}  // namespace hangdog::supervisor
