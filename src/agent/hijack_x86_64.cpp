#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "agent/hijack.hpp"

namespace hangdog::agent {

bool point_at_exit(model::Pid pid, int status) {
  constexpr unsigned long syscall_instruction = 0x050f;
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, pid, 0, &registers) != 0) return false;
  registers.rip &= ~7ULL;
  registers.rax = SYS_exit_group;
  registers.orig_rax = -1ULL;  // so that the kernel does not repeat the call that it was in
  registers.rdi = status;
  return ptrace(PTRACE_POKETEXT, pid, registers.rip, syscall_instruction) == 0 &&
         ptrace(PTRACE_SETREGS, pid, 0, &registers) == 0;
}

bool point_at_call(model::Pid pid, uint64_t function, int argument) {
  constexpr uint64_t red_zone = 128;
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, pid, 0, &registers) != 0) return false;
  registers.rip = function;
  registers.rsp = ((registers.rsp - red_zone) & ~15ULL) - sizeof(uint64_t);
  registers.orig_rax = -1ULL;
  registers.rdi = argument;
  return ptrace(PTRACE_SETREGS, pid, 0, &registers) == 0;
}

}  // namespace hangdog::agent
