#include "model/signals.hpp"

#include <utility>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

// Linux's numbers, which are the same on x86-64 and AArch64.
enum Signal {
  hangup = 1,
  interrupt,
  quit,
  illegal_instruction,
  trap,
  abort,
  bus_error,
  arithmetic_error,
  user1 = 10,
  bad_access,
  user2,
  broken_pipe,
  terminate = 15,
  child = 17,
  cpu_limit = 24,
  file_limit,
  window_change = 28,
  bad_call = 31,
  glibc_cancel,
  glibc_set_id,
};

constexpr SignalMask mask_of(std::initializer_list<Signal> signals) {
  SignalMask mask = 0;
  for (const Signal signal : signals) mask |= signal_bit(signal);
  return mask;
}

// They come only from what the process itself does, and one that is stuck does nothing.
constexpr SignalMask faults = mask_of(
    {illegal_instruction, trap, abort, bus_error, arithmetic_error, bad_access, broken_pipe, file_limit, bad_call});
// Fortran's runtimes catch all that would dump core, to print a backtrace.
constexpr SignalMask backtrace = mask_of({quit, illegal_instruction, abort, arithmetic_error, bad_access});

constexpr std::pair<std::string_view, SignalMask> runtime_signals[] = {
    {"libucs.", mask_of({hangup})},    // UCX: its debug mode
    {"libgromacs", mask_of({user1})},  // to stop at the next step
    {"libR.", mask_of({user1, user2})},
    {"libreadline.", mask_of({window_change})},
};

}  // namespace

SignalMask unusual_signals(SignalMask caught) {
  if ((caught & backtrace) == backtrace) caught &= ~mask_of({quit, cpu_limit});
  return caught & ~(faults | mask_of({interrupt, terminate, child, glibc_cancel, glibc_set_id}));
}

bool has_the_cpu_limits_signal(SignalMask signals) { return (signals & signal_bit(cpu_limit)) != 0; }

SignalMask signals_of_runtime(std::string_view module_path) {
  for (const auto& [library, signals] : runtime_signals) {
    if (base_name(module_path).starts_with(library)) return signals;
  }
  return 0;
}

}  // namespace hangdog::model
