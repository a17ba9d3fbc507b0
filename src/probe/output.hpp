// Reading what the job prints: its last error, and the values that --progress looks for.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace hangdog::probe {

// The lines of the last error or traceback, if little follows it. hangdog's own lines are passed over.
std::vector<std::string> last_error_in(std::string_view end_of_output);

// Follows one stream of output.
class ProgressPattern {
 public:
  // Throws std::invalid_argument. With no group in it, the whole match is the value.
  explicit ProgressPattern(const std::string& pattern);

  // Whether these next bytes show a value that is not among the last few.
  bool advances(std::string_view bytes);
  // Whether those bytes showed any value, new or not.
  bool matched() const { return matched_; }

 private:
  bool is_new_in(std::string_view line);

  std::shared_ptr<const re2::RE2> pattern_;
  std::string unfinished_line_;
  std::deque<std::string> recent_;
  bool matched_ = false;
};

}  // namespace hangdog::probe
