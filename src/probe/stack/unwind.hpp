// From registers and a stack's bytes to its frames.
#pragma once

#include "model/stack.hpp"
#include "probe/stack/memory.hpp"
#include "probe/stack/modules.hpp"

namespace hangdog::probe::stack {

constexpr size_t most_frames = 256;

model::Frame frame_at(uint64_t address, Modules& modules);
model::Stack unwind(const Registers& registers, Memory& memory, Modules& modules);

}  // namespace hangdog::probe::stack
