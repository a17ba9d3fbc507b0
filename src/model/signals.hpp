// Which handlers for signals a program has as a matter of course, so that they are no sign of waiting for one.
#pragma once

#include <cstdint>
#include <string_view>

namespace hangdog::model {

// As in /proc/PID/status: signal N is bit N - 1.
using SignalMask = uint64_t;
constexpr SignalMask signal_bit(int number) { return SignalMask{1} << (number - 1); }

// Those of `caught` that are not for ending, for a crash, for a child, or for the C library's own use.
SignalMask unusual_signals(SignalMask caught);
bool has_the_cpu_limits_signal(SignalMask signals);
// Those that this library catches in every program that loads it.
SignalMask signals_of_runtime(std::string_view module_path);

}  // namespace hangdog::model
