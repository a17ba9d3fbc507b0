#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>

#include "probe/stack/processor.hpp"

namespace hangdog::probe::stack {
namespace {

std::optional<user_regs_struct> raw_registers(model::Pid tid) {
  user_regs_struct raw{};
  if (ptrace(PTRACE_GETREGS, tid, nullptr, &raw) != 0) return std::nullopt;
  return raw;
}

int32_t operand_at(const Code& code, size_t at) {
  int32_t value = 0;
  std::memcpy(&value, &code[at], sizeof value);
  return value;
}

bool has_at(const Code& code, size_t at, std::initializer_list<uint8_t> bytes) {
  return at + bytes.size() <= code.size() && std::equal(bytes.begin(), bytes.end(), code.begin() + at);
}

// Of an instruction with one opcode byte and this operand byte.
size_t length_with_operand(uint8_t modrm, uint8_t sib) {
  const int mode = modrm >> 6;
  const int base = modrm & 7;
  if (mode == 3) return 2;
  const size_t length = base == 4 ? 3 : 2;
  if (mode == 1) return length + 1;
  return mode == 2 || base == 5 || (base == 4 && (sib & 7) == 5) ? length + 4 : length;
}

bool is_prefix(uint8_t byte) {
  constexpr std::array<uint8_t, 11> legacy{0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
  return (byte & 0xf0) == 0x40 || std::find(legacy.begin(), legacy.end(), byte) != legacy.end();
}

}  // namespace

const Processor& processor() {
  static constexpr Processor facts{.stack_pointer = 7,
                                   .frame_pointer = 6,
                                   .address_mask = ~uint64_t{0},
                                   .record_ends_frame = true,
                                   .can_repeat_calls = true,
                                   .tid_in_pthread = 720,
                                   .first_vector_register = offsetof(user_fpregs_struct, xmm_space),
                                   .vector_registers = 16,
                                   .whole_vector_state = NT_X86_XSTATE,
                                   .sampled_registers = 0xff03ff,
                                   .path_arguments = {5, 4}};
  return facts;
}

std::optional<Registers> read_registers(model::Pid tid) {
  const auto r = raw_registers(tid);
  if (!r) return std::nullopt;
  return Registers{{r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp, r->r8, r->r9, r->r10, r->r11,
                    r->r12, r->r13, r->r14, r->r15, r->rip},
                   r->rip};
}

// They are ax, bx, cx, dx, si, di, bp, sp, ip, the flags, and r8 to r15.
Registers registers_of_sample(std::span<const uint64_t> values) {
  constexpr size_t places[] = {0, 3, 2, 1, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15, 16, 17, 8};
  Registers registers{.pc = values[8]};
  for (size_t number = 0; number < std::size(places); ++number) registers.general[number] = values[places[number]];
  return registers;
}

bool is_unordered(std::span<const uint64_t> values) {
  constexpr uint64_t arithmetic_flags = 0x8d5;
  constexpr uint64_t zero_parity_and_carry = 0x45;
  return (values[9] & arithmetic_flags) == zero_parity_and_carry;
}

// comisd, ucomisd and their kin, in the old encoding and in the short one of AVX.
bool compares_floats(const Code& code) {
  for (size_t at = 2; at < code.size(); ++at) {
    if ((code[at] & 0xfe) == 0x2e && (code[at - 1] == 0x0f || code[at - 2] == 0xc5)) return true;
  }
  return false;
}

bool leaves_system_call(model::Pid tid) {
  const auto raw = raw_registers(tid);
  return !raw || static_cast<int64_t>(raw->orig_rax) >= 0;
}

void repeat_interrupted_call(model::Pid tid) {
  // The kernel's ERESTARTNOHAND. If a real signal's handler runs, the call still fails with EINTR, as it should.
  constexpr long repeat_unless_handled = -514;
  const auto raw = raw_registers(tid);
  if (!raw || static_cast<int64_t>(raw->orig_rax) < 0) return;
  // A stop cuts getrandom() short, which no counter warns of. Nothing is lost by starting it again.
  const bool cut_short = raw->orig_rax == SYS_getrandom && raw->rax < raw->rsi && raw->rsi <= 0x1ffffff;
  if (static_cast<int64_t>(raw->rax) != -EINTR && !cut_short) return;
  if (raw->orig_rax == SYS_close) return;  // the descriptor is gone, and its number may be in use again
  ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rax), repeat_unless_handled);
}

std::optional<Call> call_ending(const Code& code, uint64_t end) {
  const size_t size = code.size();
  if (code[size - 5] == 0xe8) return Call{end + operand_at(code, size - 4)};
  for (size_t length = 2; length <= 7; ++length) {
    const size_t at = size - length;
    const uint8_t modrm = code[at + 1];
    const uint8_t sib = length > 2 ? code[at + 2] : 0;
    if (code[at] == 0xff && (modrm >> 3 & 7) == 2 && length_with_operand(modrm, sib) == length) return Call{};
  }
  return std::nullopt;
}

bool is_linkage_stub(const Code& code) {
  size_t at = has_at(code, 0, {0xf3, 0x0f, 0x1e, 0xfa}) ? 4 : 0;  // endbr64
  if (code[at] == 0xf2) ++at;                                     // bnd
  return has_at(code, at, {0xff, 0x25});
}

uint64_t frame_size(const Code& code) {
  uint64_t size = 0;
  for (size_t at = 0; at + 7 <= code.size(); size += 8) {
    if (has_at(code, at, {0x48, 0x83, 0xec})) return size + code[at + 3];              // sub $byte, %rsp
    if (has_at(code, at, {0x48, 0x81, 0xec})) return size + operand_at(code, at + 3);  // sub $long, %rsp
    if (has_at(code, at, {0x48, 0x83, 0xc4, 0x80})) return size + 128;                 // add $-128, %rsp
    if (code[at] == 0x41) ++at;
    if ((code[at++] & 0xf8) != 0x50) break;  // push
  }
  return size;
}

bool consults_outside(const Code& code) {
  size_t at = 0;
  while (at < 15 && is_prefix(code[at])) ++at;
  const uint8_t opcode = code[at];
  const uint8_t next = code[at + 1];
  if (opcode == 0x0f) {
    const uint8_t modrm = code[at + 2];
    if (next == 0xc7) return (modrm >> 3 & 7) != 1;           // rdrand, rdseed, rdpid; but not cmpxchg16b
    if (next == 0xae) return modrm >= 0xf1 && modrm <= 0xf7;  // umwait, tpause
    // System groups with rdtscp and mwait, lar, lsl, syscall, rdtsc, rdmsr, rdpmc, sysenter, cpuid
    return next <= 0x05 || (next >= 0x31 && next <= 0x34) || next == 0xa2;
  }
  const bool port = (opcode & 0xf4) == 0xe4 || (opcode & 0xfc) == 0x6c;
  const bool interrupt = opcode == 0xcc || opcode == 0xcd || opcode == 0xcf || opcode == 0xf1;
  const bool flags = opcode == 0x9c || opcode == 0x9d;  // pushf and popf would see or keep our trap flag
  const bool transaction = opcode == 0xc7 && next == 0xf8;
  return port || interrupt || flags || transaction;
}

}  // namespace hangdog::probe::stack
