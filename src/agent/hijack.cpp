#include "agent/hijack.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "probe/memory_map.hpp"
#include "probe/proc.hpp"
#include "probe/stacks.hpp"
#include "symbols/elf_file.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

using model::Seconds;

// Each is done on a thread of its own, whose end lets go of a process that never stopped.
constexpr Seconds limit{1};
constexpr Seconds between_tries{0.001};
constexpr int most_tries = 500;

bool stop(const model::ProcessRef& process) {
  const model::Pid pid = process.pid;
  if (ptrace(PTRACE_SEIZE, pid, 0, 0) != 0) return false;
  if (probe::read_stat(pid).value_or(probe::Stat{}).started != process.started) return false;
  if (ptrace(PTRACE_INTERRUPT, pid, 0, 0) != 0) return false;
  for (int tries = 0; tries < most_tries; ++tries, sys::sleep_for(between_tries)) {
    if (waitpid(pid, nullptr, __WALL | WNOHANG) == pid) return true;
  }
  return false;
}

// bash exports its names, for loadable builtins.
struct BashNames {
  uint64_t jump = 0;
  probe::Remote depth_of_eval{};
};

std::optional<BashNames> names_in(model::Pid pid) {
  const std::string handle = probe::proc_path(pid, "exe");
  const auto file = symbols::ElfFile::open(handle);
  const probe::MemoryMap map = probe::read_memory_map(pid);
  const auto first = std::ranges::find(map, sys::read_link(handle).value_or(""), &probe::Mapping::path);
  if (!file || first == map.end()) return std::nullopt;
  const auto jump = file->find("jump_to_top_level", value_of(first->start));
  const auto depth = file->find("parse_and_execute_level", value_of(first->start));
  if (!jump || !depth) return std::nullopt;
  return BashNames{jump->address, probe::Remote{depth->address}};
}

}  // namespace

void make_exit(const model::ProcessRef& process) {
  sys::finishes_within(limit, [process] {
    constexpr int timed_out = 124;
    if (stop(process) && point_at_exit(process.pid, timed_out)) ptrace(PTRACE_DETACH, process.pid, 0, 0);
  });
}

bool abandon_eval(const model::ProcessRef& shell) {
  const auto abandon = [shell] {
    constexpr int discard = 2;  // in bashjmp.h
    const auto names = names_in(shell.pid);
    // Only where it waits is it in the middle of nothing.
    const auto waits_at = probe::read_syscall(shell.pid, shell.pid);
    if (!names || !waits_at || !stop(shell)) return false;
    const auto stopped_at = probe::read_syscall(shell.pid, shell.pid);
    const bool has_not_moved = stopped_at && stopped_at->stack_pointer == waits_at->stack_pointer &&
                               stopped_at->program_counter == waits_at->program_counter;
    // Outside `eval` the jump would leave the launcher's own loop. In `source` it would leave one line of that file.
    const bool in_the_line = probe::read_value<int32_t>(shell.pid, names->depth_of_eval) == 1;
    uint64_t blocked = 0;
    const bool done = has_not_moved && in_the_line && point_at_call(shell.pid, names->jump, discard);
    // It blocks SIGCHLD while it waits.
    if (done && ptrace(PTRACE_GETSIGMASK, shell.pid, sizeof blocked, &blocked) == 0) {
      blocked &= ~model::signal_bit(SIGCHLD);
      ptrace(PTRACE_SETSIGMASK, shell.pid, sizeof blocked, &blocked);
    }
    ptrace(PTRACE_DETACH, shell.pid, 0, 0);
    return done;
  };
  return sys::within(limit, abandon).value_or(false);
}

}  // namespace hangdog::agent
