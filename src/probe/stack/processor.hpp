// What taking stacks and proving loops must know of the processor. Each processor has one file that supplies it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/stack.hpp"

namespace hangdog::probe::stack {

// By DWARF number. A blocked thread shows only a few of them.
struct Registers {
  static constexpr size_t count = 32;
  std::array<std::optional<uint64_t>, count> general;
  uint64_t pc = 0;
};

struct Processor {
  size_t stack_pointer;
  size_t frame_pointer;
  uint64_t address_mask;         // the rest of a return address may be a signature
  bool record_ends_frame;        // the caller's stack starts right above the saved frame pointer and return address
  bool can_repeat_calls;         // see repeat_interrupted_call()
  uint64_t tid_in_pthread;       // where glibc keeps a thread's id
  size_t first_vector_register;  // byte offset in NT_PRFPREG
  size_t vector_registers;
  int whole_vector_state;                // the register set with all that is not in NT_PRSTATUS
  uint64_t sampled_registers;            // as a mask for perf_event_open
  std::array<size_t, 2> path_arguments;  // where a system call may have its path, once register 0 has its result
};
const Processor& processor();

// These three take a thread in a ptrace stop.
std::optional<Registers> read_registers(model::Pid tid);
// Whether it was stopped on its way out of a system call.
bool leaves_system_call(model::Pid tid);
// If the stop made a call fail with EINTR, has the kernel make that call again.
void repeat_interrupted_call(model::Pid tid);

// These two take the values of `sampled_registers`.
Registers registers_of_sample(std::span<const uint64_t> values);
// Whether the flags are as a comparison with NaN leaves them. Other instructions can leave the same.
bool is_unordered(std::span<const uint64_t> values);

using Code = std::array<uint8_t, 32>;

struct Call {
  std::optional<uint64_t> target;  // none if it is indirect
};
// The call instruction that `code` ends with. `end` is the address after it.
std::optional<Call> call_ending(const Code& code, uint64_t end);
// Whether `code` starts with a jump through a table, as a call into another library does.
bool is_linkage_stub(const Code& code);
// How far the stack grows in `code`, which follows the setting of the frame pointer.
uint64_t frame_size(const Code& code);

// Whether `code` seems to hold a comparison of floating-point numbers.
bool compares_floats(const Code& code);

// Whether the instruction that `code` starts with asks the kernel, a clock, a random source or the processor's
// identity.
bool consults_outside(const Code& code);

}  // namespace hangdog::probe::stack
