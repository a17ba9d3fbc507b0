#include "probe/stack/stop_guard.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "model/text.hpp"
#include "probe/stack/processor.hpp"
#include "probe/stack/thread_files.hpp"
#include "sys/file.hpp"

namespace hangdog::probe::stack {
namespace {

constexpr uint64_t calm_cpu_nanoseconds = 200'000;  // several times what filling a pipe takes
constexpr uint64_t long_calm_cpu_nanoseconds = 2'000'000;
constexpr sys::Seconds long_calm{0.1};
constexpr sys::Seconds forget_after{600};
constexpr uint64_t ticks_to_judge_by = 5;
constexpr uint64_t ticks_to_judge_a_yielder_by = 20;
constexpr uint64_t most_kernel_ticks_a_user_tick = 3;
constexpr size_t user_ticks_field = 14;
constexpr size_t kernel_ticks_field = 15;

bool is_often(uint64_t times, uint64_t cpu_nanoseconds) {
  constexpr uint64_t short_call_nanoseconds = 200'000;
  return times * short_call_nanoseconds > cpu_nanoseconds;
}

// No counter shows the bytes of send() and recv().
bool has_blocking_socket(model::Pid pid) {
  const auto descriptors = sys::list_folder(fmt::format("/proc/{}/fd", pid));
  return std::any_of(descriptors.begin(), descriptors.end(), [pid](const std::string& fd) {
    return sys::read_link(fmt::format("/proc/{}/fd/{}", pid, fd)).value_or("").starts_with("socket:") &&
           (number_after(thread_file(pid, pid, "fdinfo/" + fd), "flags", 8) & O_NONBLOCK) == 0;
  });
}

bool may_often_be_in_kernel(model::Pid pid, model::Pid tid) {
  // In a shorter life, no tick need have fallen into any of its calls.
  constexpr uint64_t ticks_of_a_fair_sample = 20;
  const auto stat = thread_file(pid, tid, "stat");
  return stat_field(stat, kernel_ticks_field) * 8 + ticks_of_a_fair_sample >= stat_field(stat, user_ticks_field);
}

// After a stop the kernel resumes a sleep with restart_syscall, for which a seccomp filter may kill the program.
bool has_a_filter_of_its_own(std::string_view status) {
  static const std::string ours = thread_file(getpid(), getpid(), "status");
  return number_after(status, "Seccomp") > number_after(ours, "Seccomp") ||
         number_after(status, "Seccomp_filters") > number_after(ours, "Seccomp_filters");
}

uint64_t cpu_nanoseconds_of(model::Pid pid, model::Pid tid) {
  const auto schedule = thread_file(pid, tid, "schedstat");
  const auto exact = model::to_number<uint64_t>(std::string_view(schedule).substr(0, schedule.find(' '))).value_or(0);
  if (exact != 0) return exact;
  const auto stat = thread_file(pid, tid, "stat");
  return (stat_field(stat, user_ticks_field) + stat_field(stat, kernel_ticks_field)) * 10'000'000;
}

}  // namespace

std::optional<StopGuard::Counters> StopGuard::read_counters(model::Pid pid, model::Pid tid) {
  const uint64_t cpu = cpu_nanoseconds_of(pid, tid);
  const auto stat = thread_file(pid, tid, "stat");
  const auto io = thread_file(pid, tid, "io");
  const auto status = thread_file(pid, tid, "status");
  if (status.empty()) return std::nullopt;
  return Counters{cpu,
                  number_after(status, "voluntary_ctxt_switches"),
                  number_after(io, "rchar"),
                  number_after(io, "syscr"),
                  number_after(io, "wchar"),
                  number_after(io, "syscw"),
                  stat_field(stat, user_ticks_field),
                  stat_field(stat, kernel_ticks_field),
                  number_after(status, "nonvoluntary_ctxt_switches"),
                  has_a_filter_of_its_own(status)};
}

// A write of up to PIPE_BUF bytes is never split. Large reads from /dev/zero or /dev/urandom can be.
bool StopGuard::moved_in_bulk(const Counters& before, const Counters& after) {
  constexpr uint64_t large_read = 65536;
  return after.bytes_written - before.bytes_written > (after.writes - before.writes + 1) * PIPE_BUF ||
         after.bytes_read - before.bytes_read > (after.reads - before.reads + 1) * large_read;
}

// A rank that yields, or a program that reads a little at a time, is in the kernel often but never for long.
bool StopGuard::makes_short_calls(const Counters& before, const Counters& after) {
  // A neighbour that wakes often takes as many turns from a thread in one long call, but that one has no time of its
  // own.
  const uint64_t yields = after.user_ticks > before.user_ticks ? after.turns_given_up - before.turns_given_up : 0;
  return is_often(yields + after.reads - before.reads + after.writes - before.writes,
                  after.cpu_nanoseconds - before.cpu_nanoseconds);
}

bool StopGuard::may_stop(model::Pid pid, model::Pid tid) {
  const auto counters = read_counters(pid, tid);
  if (!counters || counters->filtered) return false;
  const auto now = sys::now();
  std::unique_lock lock(mutex_);
  const bool known = records_.contains(tid);
  if (!known) std::erase_if(records_, [now](const auto& entry) { return now - entry.second.seen > forget_after; });
  Record record = known ? records_[tid] : Record{};
  lock.unlock();

  const bool bulk = moved_in_bulk(record.last, *counters);
  if (!known || bulk || counters->sleeps != record.last.sleeps) {
    record.calm_since = now;
    record.cpu_when_calm = counters->cpu_nanoseconds;
    record.moves_data = record.moves_data || !processor().can_repeat_calls ||
                        ((known || may_often_be_in_kernel(pid, tid)) && (bulk || has_blocking_socket(pid)));
  }
  const uint64_t calm_cpu = counters->cpu_nanoseconds - record.cpu_when_calm;
  if (now - record.calm_since >= long_calm && calm_cpu >= long_calm_cpu_nanoseconds) record.moves_data = false;
  const uint64_t user_ticks = counters->user_ticks - record.judged.user_ticks;
  const uint64_t kernel_ticks = counters->kernel_ticks - record.judged.kernel_ticks;
  // A rank that yields may take longer to show a tick of its own.
  const bool may_yield = !record.in_kernel && user_ticks == 0 && kernel_ticks < ticks_to_judge_a_yielder_by &&
                         is_often(counters->turns_given_up - record.judged.turns_given_up,
                                  counters->cpu_nanoseconds - record.judged.cpu_nanoseconds);
  if (user_ticks + kernel_ticks >= ticks_to_judge_by && !may_yield) {
    record.in_kernel =
        kernel_ticks > user_ticks * most_kernel_ticks_a_user_tick && !makes_short_calls(record.judged, *counters);
    record.judged = *counters;
  }
  record.last = *counters;
  record.seen = now;

  lock.lock();
  records_[tid] = record;
  return !record.moves_data && !record.in_kernel && calm_cpu >= calm_cpu_nanoseconds;
}

void StopGuard::note_stop(model::Pid tid) {
  const std::lock_guard lock(mutex_);
  ++records_[tid].last.sleeps;
}

}  // namespace hangdog::probe::stack
