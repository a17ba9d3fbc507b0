// From a place in a function's bytecode to its source line.
#pragma once

#include <cstdint>
#include <span>

#include "probe/python/layout.hpp"

namespace hangdog::probe::python {

// `offset` is in bytes. Any `table` is safe. An instruction without a line gets that of the one before.
int32_t line_at(LineTable kind, std::span<const uint8_t> table, int32_t first_line, int64_t offset);

}  // namespace hangdog::probe::python
