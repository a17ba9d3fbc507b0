// The small files under /proc/PID/task/TID.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/stack.hpp"

namespace hangdog::probe::stack {

// Empty, with errno set, on failure.
std::string thread_file(model::Pid pid, model::Pid tid, std::string_view name);
// The number on the line "`key`: number"; 0 if there is none.
uint64_t number_after(std::string_view text, std::string_view key, int base = 10);
// A field of `stat`, numbered as in proc(5); 0 if there is none.
uint64_t stat_field(std::string_view stat, size_t number);

}  // namespace hangdog::probe::stack
