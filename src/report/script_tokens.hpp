// Cuts a script into words as a shell would. That is near enough for a line of Python or Perl too.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hangdog::report {

struct ScriptToken {
  enum class Kind { word, space, sign };  // a sign is a newline, or one of ;|&()<>`
  Kind kind = Kind::word;
  std::string_view text;  // as it is written
  std::string value;      // of a word: without its quotes and backslashes
};

// Their texts add up to the script.
std::vector<ScriptToken> tokens_of_script(std::string_view script);

}  // namespace hangdog::report
