// The user's --resume command, with the checkpoint's path in place of {checkpoint}.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hangdog::recover {

// A path with any character that means something to a shell goes in as an argument, and is never part of the text.
// Empty if the command would hand such a path to a second shell as text, or could not be given it.
std::vector<std::string> resume_command(std::string_view command, const std::string& path);

}  // namespace hangdog::recover
