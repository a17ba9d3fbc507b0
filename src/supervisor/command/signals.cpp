#include "supervisor/command/signals.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "supervisor/state/options.hpp"
#include "sys/children.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// A scheduler signals the processes one by one, so the witness is asked a few times.
constexpr sys::Seconds between_asking_the_witness{0.002};

// A job that has not stopped this long after Ctrl-Z has ignored it.
constexpr sys::Seconds time_to_stop{5};

// Where we lead the group, the job may be ending its members one by one. If so, it comes to the witness within this.
constexpr sys::Seconds time_to_reach_the_witness{10};

// False too for a sender that has gone since.
bool descends_from(pid_t pid, pid_t ancestor) {
  while (pid > 1 && pid != ancestor) pid = probe::read_stat(pid).value_or(probe::Stat{}).parent;
  return pid > 1;
}

void send_on(const signalfd_siginfo& arrival, pid_t target) {
  const auto number = static_cast<int>(arrival.ssi_signo);
  if (arrival.ssi_code == SI_QUEUE) {
    sigqueue(target, number, {.sival_ptr = reinterpret_cast<void*>(arrival.ssi_ptr)});
  } else {
    kill(target, number);
  }
}

}  // namespace

Signals::Signals() : original_on_child_(sys::keep_statuses_of_children()) {
  sigset_t handled;
  // A fault of our own still ends us: the kernel does not let that be blocked.
  sigfillset(&handled);
  sigprocmask(SIG_BLOCK, &handled, &original_mask_);
  arrivals_ = sys::Fd(signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!arrivals_) sys::fail("cannot handle signals");
  start_witness();
}

Signals::~Signals() {
  if (held_ && !witness_has(static_cast<int>(held_->first.ssi_signo))) send_to_the_parent(held_->first);
  if (waitpid(witness_, nullptr, WNOHANG) != 0) return;
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, 0);
}

void Signals::start_witness() {
  sys::Pipe input = sys::make_pipe();
  sys::Launch launch{{witness_name}, sys::own_environment(), false};
  launch.program = "/proc/self/exe";
  launch.environment->emplace("HANGDOG_HELPER", "1");
  launch.before_exec = [&] {
    const int nothing = open("/dev/null", O_WRONLY);
    dup2(input.read.get(), STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    sys::close_from(3);
    sys::leave_the_folder();
  };
  witness_ = sys::start(launch).pid;
  // The one before ends with its input.
  witness_input_ = std::move(input.write);
}

bool Signals::witness_has(int signal) const {
  const std::string status = sys::read_file(probe::proc_path(witness_, "status")).value_or("");
  const auto pending = model::to_number<uint64_t>(probe::value_in(status, "ShdPnd:").value_or(""), 16);
  return (pending.value_or(0) >> (signal - 1) & 1) != 0;
}

void Signals::send_to_the_parent(const signalfd_siginfo& arrival) const {
  if (parent_ > 0 && getppid() == parent_) send_on(arrival, parent_);
}

void Signals::follow_into_a_group(pid_t job) {
  if (getpgrp() == getpid() || getpgid(job) != job) return;
  getsid(job) == job ? setsid() : setpgid(0, 0);
  start_witness();
}

std::vector<int> Signals::pass_on(pid_t job) {
  std::vector<int> seen;
  bool witness_is_spent = false;
  for (signalfd_siginfo arrival{}; read(arrivals_.get(), &arrival, sizeof arrival) == sizeof arrival;) {
    const auto number = static_cast<int>(arrival.ssi_signo);
    witness_is_spent |= number == SIGCHLD && static_cast<pid_t>(arrival.ssi_pid) == witness_;
    // SIGPIPE and SIGXFSZ come in our own name, when a write of ours has failed.
    if (number == SIGCHLD || static_cast<pid_t>(arrival.ssi_pid) == getpid()) continue;
    const bool is_from_the_job = descends_from(static_cast<pid_t>(arrival.ssi_pid), job);
    for (int tries = 0; tries < 10 && !witness_has(number); ++tries) sys::sleep_for(between_asking_the_witness);
    const bool to_all = witness_has(number);
    witness_is_spent |= to_all;
    // As in `kill -USR1 $PPID`: it is meant for the parent that the command would have without us.
    if (is_from_the_job && !to_all) {
      if (getpgid(job) == getpid() && asks_to_end(number)) {
        held_.emplace(arrival, sys::now() + time_to_reach_the_witness);
      } else {
        send_to_the_parent(arrival);
      }
      continue;
    }
    seen.push_back(number);
    told_to_end_ |= asks_to_end(number);
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
      stop_with_the_job_until_ = sys::now() + time_to_stop;
    if (number == SIGCONT) stop_with_the_job_until_ = {};
    if (job <= 0 || (to_all && (getpgid(job) == getpgrp() || number == SIGWINCH))) continue;
    if (to_all && getpgrp() == getpid() && getpgid(job) == job) {
      kill(-job, number);
    } else {
      send_on(arrival, job);
    }
  }
  if (job > 0) follow_into_a_group(job);
  if (held_ && witness_has(static_cast<int>(held_->first.ssi_signo))) {
    held_.reset();
    witness_is_spent = true;
  }
  if (held_ && sys::now() > held_->second) send_to_the_parent(std::exchange(held_, {})->first);
  if (witness_is_spent) start_witness();
  siginfo_t stop{};
  if (job > 0 && sys::now() < stop_with_the_job_until_ && waitid(P_PID, job, &stop, WSTOPPED | WNOHANG) == 0 &&
      stop.si_pid == job) {
    stop_with_the_job_until_ = {};
    suffer(stop.si_status);
  }
  return seen;
}

void be_the_witness() {
  prctl(PR_SET_NAME, witness_name);
  sys::read_all(STDIN_FILENO);
}

void suffer(int number) {
  // The job has dumped its own core, if any.
  if (number != SIGSTOP && number != SIGTSTP && number != SIGTTIN && number != SIGTTOU) prctl(PR_SET_DUMPABLE, 0);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  const sighandler_t before = signal(number, SIG_DFL);
  raise(number);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  sigprocmask(SIG_BLOCK, &only, nullptr);
  signal(number, before);
}

void Signals::restore() const {
  signal(SIGCHLD, original_on_child_);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

}  // namespace hangdog::supervisor
