#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cstring>

#include "probe/memory_map.hpp"
#include "probe/stack/processor.hpp"

namespace hangdog::probe::stack {
namespace {

uint32_t instruction_at(const Code& code, size_t at) {
  uint32_t instruction = 0;
  std::memcpy(&instruction, &code[at], sizeof instruction);
  return instruction;
}

bool is_supervisor_call(uint32_t instruction) { return (instruction & 0xffe0001f) == 0xd4000001; }

}  // namespace

const Processor& processor() {
  static constexpr Processor facts{.stack_pointer = 31,
                                   .frame_pointer = 29,
                                   .address_mask = (uint64_t{1} << 48) - 1,
                                   .record_ends_frame = false,
                                   .can_repeat_calls = false,
                                   .tid_in_pthread = 208,
                                   .first_vector_register = 0,
                                   .vector_registers = 32,
                                   .whole_vector_state = NT_ARM_SVE,
                                   .sampled_registers = (uint64_t{1} << 33) - 1,
                                   .path_arguments = {1, 1}};
  return facts;
}

// They are x0 to x30, sp and pc. The flags are not among them.
Registers registers_of_sample(std::span<const uint64_t> values) {
  Registers registers{.pc = values[32]};
  for (size_t number = 0; number < Registers::count; ++number) registers.general[number] = values[number];
  return registers;
}

bool is_unordered(std::span<const uint64_t> /*values*/) { return false; }

bool compares_floats(const Code& /*code*/) { return false; }

std::optional<Registers> read_registers(model::Pid tid) {
  std::array<uint64_t, 34> raw{};  // x0 to x30, sp, pc, pstate
  iovec into{raw.data(), sizeof raw};
  if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &into) != 0) return std::nullopt;
  Registers registers{.pc = raw[32]};
  for (size_t number = 0; number < Registers::count; ++number) registers.general[number] = raw[number];
  return registers;
}

// The kernel forgets the call before it stops the thread, so go by the instructions on both sides.
bool leaves_system_call(model::Pid tid) {
  const auto registers = read_registers(tid);
  const auto around = registers ? read_value<std::array<uint32_t, 2>>(tid, Remote{registers->pc - 4}) : std::nullopt;
  return !around || is_supervisor_call((*around)[0]) || is_supervisor_call((*around)[1]);
}

// The result has overwritten the call's first argument, and ptrace does not show the kernel's copy of it.
void repeat_interrupted_call(model::Pid /*tid*/) {}

std::optional<Call> call_ending(const Code& code, uint64_t end) {
  const uint32_t instruction = instruction_at(code, code.size() - 4);
  if (instruction >> 26 == 0x25) return Call{end - 4 + (static_cast<int32_t>(instruction << 6) >> 4)};  // bl
  if ((instruction & 0xfefff000) == 0xd63f0000) return Call{};  // blr, signed or not
  return std::nullopt;
}

bool is_linkage_stub(const Code& code) {
  const size_t at = instruction_at(code, 0) == 0xd503245f ? 4 : 0;  // bti c
  return (instruction_at(code, at) & 0x9f00001f) == 0x90000010;     // adrp x16
}

uint64_t frame_size(const Code& code) {
  const uint32_t instruction = instruction_at(code, 0);
  if ((instruction & 0xff8003ff) != 0xd10003ff) return 0;  // sub sp, sp, #size
  return uint64_t{instruction >> 10 & 0xfff} << (instruction >> 22 & 1) * 12;
}

bool consults_outside(const Code& code) {
  const uint32_t instruction = instruction_at(code, 0);
  const bool exception = instruction >> 24 == 0xd4;
  const bool thread_pointer = (instruction & 0xffffffe0) == 0xd53bd040;
  const bool system_register = (instruction & 0xfff00000) == 0xd5300000 && !thread_pointer;
  // A store-exclusive always fails under single-stepping, which would make a loop of one that ends.
  const bool exclusive = (instruction & 0x3f800000) == 0x08000000;
  return exception || system_register || exclusive;
}

}  // namespace hangdog::probe::stack
