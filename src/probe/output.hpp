// Reading what the job prints: its last error, and the values that --progress looks for.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/id_set.hpp"
#include "model/stack.hpp"

namespace re2 {
class RE2;
}

namespace hangdog::probe {

// The lines of the last error or traceback, if little follows it. hangdog's own lines are passed over.
std::vector<std::string> last_error_in(std::string_view end_of_output);

// The innermost line of the user's own in each traceback that PyTorch has marked with its rank.
std::vector<std::pair<model::Rank, model::Place>> exceptions_of_ranks_in(std::string_view end_of_output);

// The few lines that it ends with over and over, if it does. No more than the last `repeats_horizon` bytes count.
inline constexpr size_t repeats_horizon = 8 << 10;
std::vector<std::string> repeated_lines_in(std::string_view end_of_output);

// Follows one stream of output.
class ProgressPattern {
 public:
  // Throws std::invalid_argument. With no group in it, the whole match is the value.
  explicit ProgressPattern(const std::string& pattern);

  // Whether these next bytes show a value that is not among the last few.
  bool advances(std::string_view bytes);
  // The same for a line that nothing follows, whether or not it has its newline.
  bool advances_in_line(std::string_view line);
  // Whether those bytes showed any value, new or not.
  bool matched() const { return matched_; }
  // The last new one.
  std::string value() const;

 private:
  bool is_new_in(std::string_view line);
  bool is_new_in_lines(std::string_view lines);
  struct Match {
    std::string_view line;
    std::string_view text;  // without `across_lines_`, the whole line, which may not match after all
  };
  // Takes its line off `lines`, with all before that.
  std::optional<Match> next_match(std::string_view& lines) const;

  std::shared_ptr<const re2::RE2> pattern_;
  std::shared_ptr<const re2::RE2> across_lines_;  // null if the pattern holds only for a line by itself
  std::string unfinished_line_;
  std::deque<std::string> recent_;
  bool matched_ = false;
};

}  // namespace hangdog::probe
