// Cuts a stream into lines, and takes off what terminals, launchers and mail put around them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hangdog::logs {

// Of a longer line, this much is kept at each end: a message often follows a progress bar that has no line breaks.
inline constexpr size_t line_limit = 16384;

struct Line {
  int64_t number = 0;
  std::string_view text;         // without colour codes, quoting marks and white space at its ends
  std::optional<int32_t> label;  // the 3 of "3: ", as srun --label writes it
  std::string_view body;         // what follows the label
  bool cut = false;              // its end is missing
};

// Splits "3: text".
std::optional<int32_t> take_label(std::string_view& text);

struct KeptLine {
  int64_t number = 0;
  std::string text;
};

// What is known of a stream once it is over.
struct StreamEnd {
  int64_t long_lines = 0;            // that were cut
  std::vector<KeptLine> last_lines;  // those of its last 256 kB or so
};

class LineCutter {
 public:
  using Visit = std::function<void(const Line&)>;
  explicit LineCutter(Visit visit) : visit_(std::move(visit)) {}

  // A carriage return also ends a line, but once there has been a line feed, the next keeps its number. Empty lines are
  // passed over.
  void feed(std::string_view bytes);
  void finish();

  // After finish().
  StreamEnd end() const;

 private:
  void hold(std::string_view piece);
  void end_line(std::string_view piece);
  void emit(std::string_view text, bool cut);

  Visit visit_;
  std::string head_;
  std::string tail_;
  std::string plain_;
  std::string recent_;

  bool has_line_feeds_ = false;
  bool has_codes_ = false;
  int64_t number_ = 1;
  int64_t long_lines_ = 0;
};

// Streams a file, or standard input for "-".
// Throws std::runtime_error, saying what is wrong with it, if it is unreadable, empty or no text.
// `divert` sees each block first. If it takes the first, it gets all the others too, and no line is visited.
StreamEnd read_lines(const std::string& path, const LineCutter::Visit& visit,
                     const std::function<bool(std::string_view)>& divert = {});

// How messages name a path.
std::string shown_path(const std::string& path);

}  // namespace hangdog::logs
