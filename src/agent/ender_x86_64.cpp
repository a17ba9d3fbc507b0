#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "agent/ender.hpp"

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

}  // namespace hangdog::agent
