// Finds the messages of patterns.hpp in a stream of lines, in bounded time and memory.
#pragma once

#include <string>
#include <vector>

#include "logs/event.hpp"
#include "logs/lines.hpp"

namespace hangdog::logs {

class Matcher {
 public:
  explicit Matcher(std::string file);

  // True if the line holds a key of torch_patterns.hpp, which one search finds with the others.
  bool read(const Line& line);
  // In the file's order. Of a message that is repeated without end, only the first few hundred and the last are there.
  std::vector<Event> finish();

 private:
  // A line that holds a pattern's key, with the lines after it.
  struct Window {
    size_t pattern = 0;
    int64_t number = 0;
    std::optional<int32_t> label;
    std::string text;
    int lines_left = 0;
    int patience = 0;  // lines under other labels that may still come between
    int64_t last_added = 0;
    bool had_last_line = true;
    std::vector<int64_t> numbers;  // of the lines after the first
  };
  struct Tally {
    size_t found = 0;
    size_t tried = 0;
    int64_t seen_at = -1;
    Window last;  // once the pattern has had its share
  };

  void open(size_t pattern, const Line& line);
  void open_at_break(const Line& line);
  // False once it is full, and closed.
  bool extend(Window& window, const Line& line);
  void close(const Window& window);
  bool match(const Window& window, std::string_view text, bool glued);

  std::string file_;
  int64_t serial_ = 0;
  Window previous_;
  std::vector<Tally> tallies_;
  std::vector<Window> windows_;
  std::vector<Event> events_;
};

}  // namespace hangdog::logs
