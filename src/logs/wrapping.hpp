// Tells where a terminal or a mail program may have broken a line in two.
#pragma once

#include <cstdint>
#include <string_view>

namespace hangdog::logs {

// Wrapped logs are pasted, and so are short. Looking for breaks all through a long file would halve the speed.
inline constexpr int64_t lines_of_a_paste = 20000;

size_t columns_of(std::string_view line);

// Whether `next` may be the rest of a line of that width. It needs no knowledge of the width of the screen.
bool may_continue(size_t columns_before, std::string_view next);

}  // namespace hangdog::logs
