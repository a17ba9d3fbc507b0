#include "probe/stack/sampler.hpp"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <linux/hw_breakpoint.h>
#include <algorithm>
#include <bit>
#include <cstring>

namespace hangdog::probe::stack {
namespace {

// A record must be shorter than this, its registers included.
constexpr size_t longest_record = 64 << 10;
constexpr uint32_t copied_stack_bytes = 60 << 10;
// Of the thread's own CPU time. Short, since a rank that yields gets little at a time.
constexpr uint64_t period_nanoseconds = 23'000;
// Far longer than a sample takes to come from a thread that runs.
constexpr sys::Seconds between_restarts{0.02};

}  // namespace

Sampler::Sampler(model::Pid tid, bool with_stack, sys::Seconds pause)
    : with_stack_(with_stack),
      ring_bytes_(getpagesize() + std::max<size_t>(with_stack ? longest_record : 0, getpagesize())) {
  perf_event_attr wanted{};
  wanted.type = PERF_TYPE_SOFTWARE;
  wanted.size = sizeof wanted;
  wanted.config = PERF_COUNT_SW_TASK_CLOCK;
  wanted.sample_period = period_nanoseconds;
  wanted.sample_type = PERF_SAMPLE_REGS_USER | (with_stack ? PERF_SAMPLE_STACK_USER : 0);
  wanted.sample_regs_user = processor().sampled_registers;
  wanted.sample_stack_user = with_stack ? copied_stack_bytes : 0;
  wanted.disabled = wanted.exclude_kernel = wanted.exclude_hv = 1;
  wanted.wakeup_events = 1;
  event_ = sys::Fd(static_cast<int>(syscall(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event_) return;
  void* ring = mmap(nullptr, ring_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, event_.get(), 0);
  if (ring == MAP_FAILED) return;
  ring_ = static_cast<std::byte*>(ring);
  sys::sleep_for(pause);
  ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1);
}

Sampler::~Sampler() {
  if (ring_ != nullptr) munmap(ring_, ring_bytes_);
}

std::optional<Sampler::Sample> Sampler::take(sys::Instant deadline) {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring_);
  const auto is_empty = [&] { return __atomic_load_n(&control.data_head, __ATOMIC_ACQUIRE) == control.data_tail; };
  pollfd arrival{event_.get(), POLLIN, 0};
  // The kernel switches the event off a moment after its sample, which may be after we have asked for the next.
  while (is_empty() && (arrival.revents & POLLHUP) == 0) {
    ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0);
    if (sys::now() >= deadline) break;
    poll(&arrival, 1, sys::milliseconds_until(std::min(deadline, sys::now() + between_restarts)));
  }

  std::vector<uint64_t> words;
  while (!is_empty()) {
    const auto word_at = [&](size_t index) {
      const size_t offset = (control.data_tail + index * sizeof(uint64_t)) % (ring_bytes_ - getpagesize());
      return *reinterpret_cast<const uint64_t*>(ring_ + getpagesize() + offset);
    };
    const auto header = std::bit_cast<perf_event_header>(word_at(0));
    if (header.type == PERF_RECORD_SAMPLE) {
      words.resize(header.size / sizeof(uint64_t) - 1);
      for (size_t index = 0; index < words.size(); ++index) words[index] = word_at(index + 1);
    }
    __atomic_store_n(&control.data_tail, control.data_tail + header.size, __ATOMIC_RELEASE);
  }
  if (words.empty()) return std::nullopt;
  ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1);

  // The kind of registers, and their values; then the room for the stack, its bytes, and how many of those are filled.
  const size_t count = std::popcount(processor().sampled_registers);
  if (words[0] != PERF_SAMPLE_REGS_ABI_64) return std::nullopt;
  const std::span<const uint64_t> values(&words[1], count);
  Sample sample{registers_of_sample(values), is_unordered(values)};
  if (with_stack_ && words[1 + count] != 0) {
    const auto bytes = std::as_bytes(std::span(words).subspan(2 + count)).first(words.back());
    sample.stack = {sample.registers.general[processor().stack_pointer].value_or(0), {bytes.begin(), bytes.end()}};
  }
  return sample;
}

bool passes(model::Pid tid, uint64_t address, sys::Instant deadline) {
  constexpr sys::Seconds between_readings{0.005};
  perf_event_attr wanted{};
  wanted.type = PERF_TYPE_BREAKPOINT;
  wanted.size = sizeof wanted;
  wanted.bp_type = HW_BREAKPOINT_X;
  wanted.bp_addr = address;
  wanted.bp_len = sizeof(long);
  wanted.sample_period = 1;
  wanted.disabled = wanted.exclude_kernel = wanted.exclude_hv = 1;
  const sys::Fd event(static_cast<int>(syscall(SYS_perf_event_open, &wanted, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event || ioctl(event.get(), PERF_EVENT_IOC_REFRESH, 1) != 0) return false;
  uint64_t times = 0;
  while (times == 0 && sys::now() < deadline) {
    sys::sleep_for(between_readings);
    if (read(event.get(), &times, sizeof times) != sizeof times) break;
  }
  return times > 0;
}

}  // namespace hangdog::probe::stack
