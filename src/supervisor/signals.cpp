#include "supervisor/signals.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {

Signals::Signals() : original_on_child_(signal(SIGCHLD, SIG_DFL)) {
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ, SIGURG,
                           SIGWINCH, SIGCONT, SIGPWR, SIGPIPE, SIGCHLD}) {
    sigaddset(&handled, number);
  }
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&handled, number);
  sigprocmask(SIG_BLOCK, &handled, &original_mask_);
  arrivals_ = sys::Fd(signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!arrivals_) sys::fail("cannot handle signals");
  start_witness();
}

Signals::~Signals() {
  if (waitpid(witness_, nullptr, WNOHANG) != 0) return;
  kill(witness_, SIGKILL);
  waitpid(witness_, nullptr, 0);
}

void Signals::start_witness() {
  sys::Pipe input = sys::make_pipe();
  sys::Launch launch{{"/bin/cat"}, sys::Environment{{"HANGDOG_HELPER", "1"}}, false};
  launch.before_exec = [&] {
    const int nothing = open("/dev/null", O_WRONLY);
    dup2(input.read.get(), STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    sys::close_from(3);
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

void Signals::pass_on(pid_t job) {
  bool witness_is_spent = false;
  for (signalfd_siginfo arrival{}; read(arrivals_.get(), &arrival, sizeof arrival) == sizeof arrival;) {
    const auto number = static_cast<int>(arrival.ssi_signo);
    if (number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ) continue;
    seen_.insert(number);
    // A scheduler signals the processes one by one.
    for (int tries = 0; tries < 10 && !witness_has(number); ++tries) sys::sleep_for(sys::Seconds(0.002));
    const bool to_all = witness_has(number);
    witness_is_spent |= to_all;
    if (job > 0 && (!to_all || (getpgid(job) != getpgrp() && number != SIGWINCH))) kill(job, number);
  }
  if (witness_is_spent) start_witness();
}

void Signals::restore() const {
  signal(SIGCHLD, original_on_child_);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

}  // namespace hangdog::supervisor
