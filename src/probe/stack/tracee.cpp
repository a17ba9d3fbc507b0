#include "probe/stack/tracee.hpp"

#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "probe/stack/processor.hpp"

namespace hangdog::probe::stack {
namespace {

bool is_step_trap(const siginfo_t& signal) { return signal.si_signo == SIGTRAP && signal.si_code == TRAP_TRACE; }

}  // namespace

// Unlike PTRACE_ATTACH this sends no signal, so nothing is left pending if we are killed.
Tracee::Tracee(model::Pid tid) : tid_(tid) {
  if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0) {
    refused_ = errno != ESRCH;
    return;
  }
  ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr);
  await_stop();
  if (stopped_ && !job_control_) repeat_interrupted_call(tid);
}

Tracee::~Tracee() {
  if (stopped_) ptrace(PTRACE_DETACH, tid_, nullptr, static_cast<long>(signal_));
}

// WNOWAIT leaves an exit status to the parent, and lets a signal reach the thread even if we are killed now.
void Tracee::await_stop() {
  siginfo_t event{};
  while (waitid(P_PID, tid_, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL) != 0 && errno == EINTR) continue;
  stopped_ = event.si_code == CLD_TRAPPED || event.si_code == CLD_STOPPED;
  const int signal = event.si_status & 0xff;
  const bool delivery = event.si_status >> 8 == 0;
  signal_ = delivery ? signal : 0;
  job_control_ = job_control_ || (!delivery && signal != SIGTRAP);
}

std::span<std::byte> Tracee::read_set(int set, std::span<std::byte> into) const {
  iovec vector{into.data(), into.size()};
  return into.first(ptrace(PTRACE_GETREGSET, tid_, static_cast<long>(set), &vector) == 0 ? vector.iov_len : 0);
}

bool Tracee::has_trap_queued() const {
  std::array<siginfo_t, 32> queued{};
  __ptrace_peeksiginfo_args range{0, 0, queued.size()};
  const long count = ptrace(PTRACE_PEEKSIGINFO, tid_, &range, queued.data());
  return count > 0 && std::any_of(queued.begin(), queued.begin() + count, is_step_trap);
}

bool Tracee::step() {
  if (!undisturbed() || ptrace(PTRACE_SINGLESTEP, tid_, nullptr, nullptr) != 0) return false;
  await_stop();
  const bool direct = signal_ == SIGTRAP;
  // A job-control stop can overtake our trap, which would then kill the program. Let the thread take it now.
  while (stopped_ && signal_ == 0 && has_trap_queued() && ptrace(PTRACE_CONT, tid_, nullptr, nullptr) == 0) {
    await_stop();
  }
  siginfo_t signal{};
  if (!stopped_ || ptrace(PTRACE_GETSIGINFO, tid_, nullptr, &signal) != 0 || !is_step_trap(signal)) return false;
  signal_ = 0;
  return direct;
}

}  // namespace hangdog::probe::stack
