// The part of DWARF's expression language that call-frame information uses.
#pragma once

#include "probe/stack/image.hpp"
#include "probe/stack/memory.hpp"

namespace hangdog::probe::stack {

// Both give nothing if they need a register or memory that is unknown.
std::optional<uint64_t> frame_address_of(const FrameRule& rule, const Registers& registers, Memory& memory);
std::optional<uint64_t> saved_value(const Expression& where, uint64_t frame_address, const Registers& registers,
                                    Memory& memory);

}  // namespace hangdog::probe::stack
