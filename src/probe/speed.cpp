#include "probe/speed.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "model/text.hpp"
#include "probe/proc.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// Several of the kernel's time slices, so that the share of a CPU shows too.
constexpr sys::Seconds time_for_arithmetic{0.4};
// Enough for a few copies of a buffer that no cache holds.
constexpr sys::Seconds time_for_copying{0.1};

// For getting a turn on a busy CPU.
constexpr sys::Seconds core_trial_limit{0.03};

double seconds_on_cpu() { return sys::cpu_time_of_this_thread().count(); }

// The best of several rounds, by time on the CPU, so that other work on the node counts for as little as it can.
template <typename Round>
double best_rate(sys::Seconds length, double units, Round round) {
  double best = 0;
  const sys::Instant end = sys::now() + length;
  do {
    const double start = seconds_on_cpu();
    round();
    best = std::max(best, units / std::max(seconds_on_cpu() - start, 1e-9));
  } while (sys::now() < end);
  return best;
}

std::string processor_model() {
  const std::string facts = sys::read_file("/proc/cpuinfo", 8192).value_or("");
  const std::string_view line = value_in(facts, "model name").value_or(value_in(facts, "CPU part").value_or(""));
  return std::string(model::trim(line.substr(line.find(':') + 1)));
}

}  // namespace

double measure_arithmetic(model::Seconds length) {
  constexpr int steps = 1 << 19;
  volatile double kept = 1;
  return best_rate(length, steps, [&] {
    double value = kept;
    for (int step = 0; step < steps; ++step) value = value * 0.999 + 0.5;
    kept = value;
  });
}

std::optional<double> measure_core(int32_t cpu) {
  const auto trial = [cpu]() -> std::optional<double> {
    constexpr int passes = 4096;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0) return std::nullopt;
    std::array<double, 128> values{};
    return best_rate({}, passes, [&] {
      for (int pass = 0; pass < passes; ++pass) {
        for (double& value : values) value = value * 0.999 + 0.5;
        asm volatile("" : : "r"(values.data()) : "memory");
      }
    });
  };
  return sys::within(core_trial_limit, trial).value_or(std::nullopt);
}

model::Speed measure_speed(bool try_memory) {
  constexpr size_t half = size_t{32} << 20;
  model::Speed speed{processor_model()};
  const sys::Instant start = sys::now();
  const double cpu_at_start = seconds_on_cpu();
  speed.steps = measure_arithmetic(time_for_arithmetic);
  speed.share = std::min((seconds_on_cpu() - cpu_at_start) / (sys::now() - start).count(), 1.0);
  // On a starved node it would take long, and tell nothing more.
  if (!try_memory || speed.share < 0.1) return speed;
  std::vector<char> memory(2 * half, 1);
  char* volatile buffer = memory.data();
  speed.bytes_copied = best_rate(time_for_copying, half, [&] { std::memcpy(buffer, buffer + half, half); });
  return speed;
}

}  // namespace hangdog::probe
