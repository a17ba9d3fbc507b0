// A loop is endless if its whole state comes back, and nothing from outside can enter that state.
#include "probe/loop_proof.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <xxhash.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "model/text.hpp"
#include "probe/stack/processor.hpp"
#include "probe/stack/sampler.hpp"
#include "probe/stack/stop_guard.hpp"
#include "probe/stack/thread_files.hpp"
#include "probe/stack/tracee.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::probe {
namespace loop {
namespace {

using stack::Tracee;

// Long enough for the loop to be caught at another place.
constexpr sys::Seconds between_loop_samples{0.001};

constexpr int most_samples = 200;
constexpr int most_steps = 20'000;
constexpr uint64_t most_hashed_bytes = uint64_t{1} << 30;

constexpr uint64_t signal_bit(int number) { return uint64_t{1} << (number - 1); }

// Language runtimes catch these to print a backtrace. They come from a faulting instruction, which stepping would
// show, or from a limit or a person that means to end the program.
constexpr uint64_t crash_signals = signal_bit(SIGQUIT) | signal_bit(SIGILL) | signal_bit(SIGTRAP) |
                                   signal_bit(SIGABRT) | signal_bit(SIGBUS) | signal_bit(SIGFPE) | signal_bit(SIGSEGV) |
                                   signal_bit(SIGXCPU) | signal_bit(SIGXFSZ) | signal_bit(SIGSYS);

// Even a private mapping of a data file shows what others write to the file.
bool has_memory_open_to_others(const MemoryMap& map) {
  std::set<std::string_view> modules;
  for (const Mapping& mapping : map) {
    if (mapping.executable) modules.insert(mapping.path);
  }
  return std::any_of(map.begin(), map.end(), [&modules](const Mapping& mapping) {
    const bool c_library_table = !mapping.writable && model::contains_any(mapping.path, {"/gconv/", "/lib/locale/"});
    return !c_library_table && (mapping.shared || (mapping.inode != 0 && !modules.contains(mapping.path)));
  });
}

bool is_alone(model::Pid pid, const MemoryMap& map) {
  const auto status = stack::thread_file(pid, pid, "status");
  const auto signals = [&](std::string_view key) { return stack::number_after(status, key, 16); };
  const bool pinned = !model::contains(status, "VmPin:\t       0 kB");  // for a device to write to
  // The kernel resets SIGTRAP to its default when a step finds it blocked or ignored.
  const bool trap_altered = ((signals("SigBlk") | signals("SigIgn")) & signal_bit(SIGTRAP)) != 0;
  return stack::number_after(status, "Threads") == 1 && (signals("SigCgt") & ~crash_signals) == 0 && !pinned &&
         !trap_altered && sys::read_file(fmt::format("/proc/{}/timers", pid)).value_or("").empty() && !map.empty() &&
         !has_memory_open_to_others(map);
}

uint64_t hash_of_set(const Tracee& tracee, int set, uint64_t seed) {
  static thread_local std::array<std::byte, 16384> room;
  const auto bytes = tracee.read_set(set, room);
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

uint64_t hash_of_registers(const Tracee& tracee) {
  uint64_t hash = 0;
  for (const int set : {NT_PRSTATUS, NT_PRFPREG, stack::processor().whole_vector_state}) {
    hash = hash_of_set(tracee, set, hash);
  }
  return hash;
}

// Of every writable page that was ever touched. Reading the others would make the process larger.
std::optional<uint64_t> hash_of_memory(model::Pid pid, const MemoryMap& map, sys::Instant deadline) {
  constexpr uint64_t present_or_swapped = uint64_t{3} << 62;
  constexpr size_t batch = 256;
  const uint64_t page = getpagesize();
  const sys::Fd pagemap = sys::open_to_read(fmt::format("/proc/{}/pagemap", pid));
  std::vector<std::byte> bytes(batch * page);
  std::array<uint64_t, batch> entries{};
  uint64_t hash = 0;
  uint64_t hashed = 0;
  for (const Mapping& mapping : map) {
    if (!mapping.writable) continue;
    for (uint64_t first = value_of(mapping.start) / page; first < value_of(mapping.end) / page; first += batch) {
      const size_t count = std::min(batch, value_of(mapping.end) / page - first);
      if (pread(pagemap.get(), entries.data(), count * 8, first * 8) != static_cast<ssize_t>(count * 8)) return {};
      for (size_t from = 0, to = 0; from < count; from = to + 1) {
        for (to = from; to < count && (entries[to] & present_or_swapped) != 0;) ++to;
        const auto run = std::span(bytes).first((to - from) * page);
        if (run.empty()) continue;
        if (read_memory(pid, Remote{(first + from) * page}, run) != run.size()) return {};
        hash = XXH3_64bits_withSeed(run.data(), run.size(), hash + first + from);
        hashed += run.size();
      }
      if (hashed > most_hashed_bytes || sys::now() > deadline) return {};
    }
  }
  return hash;
}

// Spares a thread that counts, or that runs in the kernel, from any stop. True where that cannot be told.
bool may_repeat(model::Pid pid, sys::Instant deadline) {
  stack::Sampler sampler(pid, false);
  if (!sampler) return true;
  std::set<decltype(stack::Registers::general)> seen;
  while (seen.size() < most_samples) {
    const auto sample = sampler.take(deadline);
    if (!sample) return false;
    if (!seen.insert(sample->registers.general).second) return true;
  }
  return false;
}

// Stops are safe even if we are killed, and steps are not. So steps are kept for a thread whose registers came back.
bool registers_repeat(model::Pid pid, sys::Instant deadline) {
  stack::StopGuard guard;
  std::set<uint64_t> seen;
  uint64_t last_cpu_tick = 0;
  while (seen.size() < most_samples && sys::now() < deadline) {
    sys::sleep_for(between_loop_samples);
    // A thread that has not run since the last sample has the same registers too.
    const auto schedule = stack::thread_file(pid, pid, "schedstat");
    const uint64_t cpu_tick = std::strtoull(schedule.c_str(), nullptr, 10) / 500'000;
    if (!guard.may_stop(pid, pid) || (cpu_tick != 0 && cpu_tick <= last_cpu_tick + 1)) continue;
    last_cpu_tick = cpu_tick;
    const Tracee tracee(pid);
    guard.note_stop(pid);
    if (!tracee.undisturbed() || stack::leaves_system_call(pid)) return false;
    if (!seen.insert(hash_of_registers(tracee)).second) return true;
  }
  return false;
}

bool is_pure_instruction(model::Pid pid, const MemoryMap& map) {
  const auto registers = stack::read_registers(pid);
  if (!registers) return false;
  const Mapping* mapping = mapping_at(map, Remote{registers->pc});
  if (mapping == nullptr || model::is_one_of(mapping->path, {"[vdso]", "[vsyscall]"})) return false;
  stack::Code code{};
  return read_memory(pid, Remote{registers->pc}, std::as_writable_bytes(std::span(code))) > 0 &&
         !stack::consults_outside(code);
}

// Steps until the registers are what they are now.
bool comes_round(Tracee& tracee, model::Pid pid, const MemoryMap& map, sys::Instant deadline) {
  const uint64_t general = hash_of_set(tracee, NT_PRSTATUS, 0);
  const uint64_t all = hash_of_registers(tracee);
  for (int steps = 0; steps < most_steps && sys::now() < deadline; ++steps) {
    if (!is_pure_instruction(pid, map) || !tracee.step()) return false;
    if (hash_of_set(tracee, NT_PRSTATUS, 0) == general && hash_of_registers(tracee) == all) return true;
  }
  return false;
}

bool prove(model::Pid pid, sys::Instant deadline) {
  if (!registers_repeat(pid, deadline)) return false;
  Tracee tracee(pid);
  if (!tracee.undisturbed() || stack::leaves_system_call(pid)) return false;
  // Only now can these not change under us.
  const MemoryMap map = read_memory_map(pid);
  // The first step settles flags that tell how the thread was stopped.
  if (!is_alone(pid, map) || !is_pure_instruction(pid, map) || !tracee.step()) return false;
  // The kernel notes the current CPU in the thread's memory, so a move to another one spoils a round.
  constexpr int most_rounds = 4;
  std::optional<uint64_t> before;
  for (int round = 0; round < most_rounds && comes_round(tracee, pid, map, deadline); ++round) {
    const auto after = hash_of_memory(pid, map, deadline);
    if (!after) return false;
    if (std::exchange(before, after) == after) return true;
  }
  return false;
}

// A tracer that dies in mid-step leaves a SIGTRAP that kills the job. So the tracer is a process that outlives us,
// out of reach of signals to our group, and that ends by itself.
[[noreturn]] void run_prover(model::Pid pid, sys::Instant deadline, int answer) {
  constexpr int answer_fd = 3;
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "loop-proof");
  dup2(answer, answer_fd);
  sys::close_from(answer_fd + 1);
  for (int fd = 0; fd < answer_fd; ++fd) close(fd);
  if (prove(pid, deadline)) sys::write_all(answer_fd, "proven");
  _exit(0);
}

}  // namespace
}  // namespace loop

bool loops_for_ever(model::Pid pid, const MemoryMap& map, sys::Instant deadline) {
  if (!loop::is_alone(pid, map) || !loop::may_repeat(pid, deadline)) return false;
  sys::Pipe pipe = sys::make_pipe();
  const pid_t prover = fork();
  if (prover < 0) return false;
  if (prover == 0) loop::run_prover(pid, deadline, pipe.write.get());
  pipe.write = sys::Fd();
  sys::start_thread([prover] { waitpid(prover, nullptr, 0); });
  return sys::read_until(pipe.read.get(), deadline) == "proven";
}

}  // namespace hangdog::probe
