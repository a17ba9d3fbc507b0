// Finds secrets in a line of text: a command, a line of output or of source. docs/reference.md lists the kinds.
#pragma once

#include <string_view>
#include <vector>

namespace hangdog::report {

// Pieces of `text`, in no order. They may overlap.
std::vector<std::string_view> find_secrets(std::string_view text);

}  // namespace hangdog::report
