#include "probe/python/line_table.hpp"

#include <algorithm>
#include <limits>

namespace hangdog::probe::python {
namespace {

// 3.9: pairs of the bytes to the next line's start, and the lines to add there.
int64_t lines_by_steps(std::span<const uint8_t> table, int64_t offset) {
  int64_t lines = 0;
  for (size_t at = 0; at + 1 < table.size() && (offset -= table[at]) >= 0; at += 2) {
    lines += static_cast<int8_t>(table[at + 1]);
  }
  return lines;
}

// 3.10: pairs of a range's bytes, and the lines to add for it.
int64_t lines_by_ranges(std::span<const uint8_t> table, int64_t offset) {
  constexpr uint8_t no_line = 0x80;
  int64_t lines = 0;
  for (size_t at = 0; at + 1 < table.size() && offset >= 0; at += 2) {
    if (table[at + 1] != no_line) lines += static_cast<int8_t>(table[at + 1]);
    offset -= table[at];
  }
  return lines;
}

int64_t signed_varint(std::span<const uint8_t> bytes) {
  int64_t value = 0;
  for (size_t at = 0; at < bytes.size() && at < 6; ++at) {
    value |= int64_t{bytes[at] & 63} << 6 * at;
    if ((bytes[at] & 64) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

// From 3.11: entries whose first byte alone has its top bit set, and holds a form and a count of instructions.
int64_t lines_by_locations(std::span<const uint8_t> table, int64_t offset) {
  int64_t lines = 0;
  for (size_t at = 0; at < table.size() && offset >= 0; ++at) {
    if ((table[at] & 0x80) == 0) continue;
    const int form = table[at] >> 3 & 15;
    if (form == 11 || form == 12) lines += form - 10;
    if (form == 13 || form == 14) lines += signed_varint(table.subspan(at + 1));
    offset -= 2 * ((table[at] & 7) + 1);
  }
  return lines;
}

int64_t lines_before(LineTable kind, std::span<const uint8_t> table, int64_t offset) {
  switch (kind) {
    case LineTable::steps:
      return lines_by_steps(table, offset);
    case LineTable::ranges:
      return lines_by_ranges(table, offset);
    case LineTable::locations:
      return lines_by_locations(table, offset);
  }
  return 0;
}

}  // namespace

int32_t line_at(LineTable kind, std::span<const uint8_t> table, int32_t first_line, int64_t offset) {
  const int64_t line = first_line + (offset < 0 ? 0 : lines_before(kind, table, offset));
  return std::clamp<int64_t>(line, 0, std::numeric_limits<int32_t>::max());
}

}  // namespace hangdog::probe::python
