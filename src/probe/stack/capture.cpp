#include "probe/stack/capture.hpp"

#include <elf.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "model/text.hpp"
#include "probe/stack/thread_files.hpp"
#include "probe/stack/tracee.hpp"
#include "probe/stacks.hpp"

namespace hangdog::probe {

std::optional<Syscall> parse_syscall(std::string_view line) {
  const auto fields = model::words(line);
  const auto number = fields.size() >= 3 ? model::to_number<long>(fields[0]) : std::nullopt;
  if (!number) return std::nullopt;
  const auto word = [&](size_t index) {
    return model::to_number<uint64_t>(fields[index].substr(fields[index].find('x') + 1), 16).value_or(0);
  };
  Syscall call{.number = *number,
               .stack_pointer = Remote{word(fields.size() - 2)},
               .program_counter = Remote{word(fields.size() - 1)}};
  for (size_t index = 0; index < std::size(call.arguments) && index + 3 < fields.size(); ++index) {
    call.arguments[index] = word(index + 1);
  }
  return call;
}

std::optional<Syscall> read_syscall(model::Pid pid, model::Pid tid) {
  return parse_syscall(stack::thread_file(pid, tid, "syscall"));
}

namespace stack {
namespace {

// Frames beyond this are read while the thread runs on. Outer frames seldom change.
constexpr size_t copied_stack_size = 64 << 10;

// What follows a stack in memory may be a file that does not answer.
size_t size_to_copy(const MemoryMap& map, uint64_t stack_pointer) {
  const Mapping* mapping = mapping_at(map, Remote{stack_pointer});
  return mapping != nullptr ? std::min(copied_stack_size, value_of(mapping->end) - stack_pointer) : copied_stack_size;
}

// Only the NaN that arithmetic makes: masks and negative integers have the bits of other NaNs.
bool has_nan(std::span<const std::byte> set) {
  constexpr size_t register_size = 16;
  const Processor& cpu = processor();
  if (set.size() < cpu.first_vector_register + cpu.vector_registers * register_size) return false;
  for (size_t number = 0; number < cpu.vector_registers; ++number) {
    uint64_t low = 0;
    std::memcpy(&low, &set[cpu.first_vector_register + number * register_size], sizeof low);
    if ((low & 0x7fffffffffffffff) == 0x7ff8000000000000) return true;
    if ((low & 0x7fffffff) == 0x7fc00000 && (low >> 32 == 0 || low >> 32 == (low & 0xffffffff))) return true;
  }
  return false;
}

Capture hold_and_copy(model::Pid pid, model::Pid tid, const MemoryMap& map) {
  // Allocated first, so that no page fault of ours lengthens the hold.
  Capture capture{.stack = {0, std::vector<std::byte>(copied_stack_size)}};
  std::array<std::byte, 1024> vectors{};
  const Tracee tracee(tid);
  if (tracee.refused()) {
    const auto status = thread_file(pid, tid, "status");
    if (number_after(status, "TracerPid") != 0) return {Capture::Outcome::traced};
    return {model::contains(status, "VmSize") ? Capture::Outcome::refused : Capture::Outcome::gone};
  }
  const auto registers = tracee.stopped() ? read_registers(tid) : std::nullopt;
  if (!registers) return {};
  capture.outcome = Capture::Outcome::taken;
  capture.registers = *registers;
  auto& [start, bytes] = capture.stack;
  start = registers->general[processor().stack_pointer].value_or(0);
  bytes.resize(read_memory(tid, Remote{start}, std::span(bytes).first(size_to_copy(map, start))));
  capture.nan = has_nan(tracee.read_set(NT_PRFPREG, vectors));
  return capture;
}

}  // namespace

Capture capture_blocked(model::Pid pid, model::Pid tid, const MemoryMap& map) {
  const auto line = thread_file(pid, tid, "syscall");
  if (line.empty()) return {errno == EPERM || errno == EACCES ? Capture::Outcome::refused : Capture::Outcome::gone};
  const auto call = parse_syscall(line);
  if (!call) return {Capture::Outcome::running};
  const uint64_t stack_pointer = value_of(call->stack_pointer);
  if (stack_pointer == 0) return {};  // it has exited
  Capture capture{Capture::Outcome::taken};
  capture.registers.pc = value_of(call->program_counter);
  capture.registers.general[processor().stack_pointer] = stack_pointer;
  capture.stack = copy_stack(tid, stack_pointer, size_to_copy(map, stack_pointer));
  // If it woke meanwhile, the copy may be torn.
  return thread_file(pid, tid, "syscall") == line ? std::move(capture) : Capture{Capture::Outcome::running};
}

Capture capture_running(model::Pid pid, model::Pid tid, const MemoryMap& map, sys::Instant deadline) {
  MemoryMap writable;
  for (const Mapping& mapping : map) {
    if (mapping.writable) writable.push_back({mapping.start, mapping.end});
  }
  auto capture = sys::within(deadline - sys::now(),
                             [pid, tid, writable = std::move(writable)] { return hold_and_copy(pid, tid, writable); });
  return capture ? std::move(*capture) : Capture{Capture::Outcome::late};
}

}  // namespace stack
}  // namespace hangdog::probe
