#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "agent/hijack.hpp"

namespace hangdog::agent {

bool point_at_exit(model::Pid pid, int status) {
  constexpr unsigned long svc_instruction = 0xd4000001;
  user_regs_struct registers{};
  iovec all{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all) != 0) return false;
  // A new program counter also keeps the kernel from repeating the call that it was in.
  registers.pc = (registers.pc & ~15ULL) ^ 16;
  registers.regs[8] = SYS_exit_group;
  registers.regs[0] = status;
  return ptrace(PTRACE_POKETEXT, pid, registers.pc, svc_instruction) == 0 &&
         ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &all) == 0;
}

bool point_at_call(model::Pid pid, uint64_t function, int argument) {
  user_regs_struct registers{};
  iovec all{&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &all) != 0) return false;
  registers.pc = function;
  registers.regs[0] = argument;
  return ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &all) == 0;
}

}  // namespace hangdog::agent
