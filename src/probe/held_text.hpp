// The lines of text in a process's memory. Whatever its language, the output that it holds in a buffer is among them.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "probe/memory_map.hpp"

namespace hangdog::probe {

struct Text {
  Remote address{};
  std::string bytes;
};

// `visit` gets each line, with its newline if it has one. False if the memory may not be read. It stops nothing, and
// reads only pages that the process has written to. It can block.
bool for_each_held_line(model::Pid pid, const std::function<void(Remote, std::string_view)>& visit);

}  // namespace hangdog::probe
