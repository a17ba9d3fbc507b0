#include "logs/wrapping.hpp"

#include <algorithm>

namespace hangdog::logs {

size_t columns_of(std::string_view line) {
  return std::ranges::count_if(line, [](char c) { return (static_cast<unsigned char>(c) & 0xc0) != 0x80; });
}

bool may_continue(size_t columns_before, std::string_view next) {
  constexpr size_t narrowest_screen = 40;
  constexpr size_t trimmed = 8;  // indentation, and spaces at the break
  // A line is broken only where the next word does not fit, and no piece but a single word is wider than the screen.
  const size_t with_next_word = columns_before + trimmed + columns_of(next.substr(0, next.find(' ')));
  return with_next_word >= std::max(narrowest_screen, columns_of(next));
}

}  // namespace hangdog::logs
