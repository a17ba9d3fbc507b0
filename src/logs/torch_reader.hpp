// Finds the messages of torch_patterns.hpp in a stream of lines, however they are prefixed and wrapped.
#pragma once

#include <string>
#include <vector>

#include "logs/event.hpp"
#include "logs/lines.hpp"
#include "logs/standing.hpp"
#include "logs/torch_patterns.hpp"
#include "logs/wrapping.hpp"

namespace hangdog::logs {

class TorchReader {
 public:
  TorchReader(std::string file, Standings& standings) : file_(std::move(file)), standings_(standings) {}

  // `has_key` is what Matcher::read() gave for the line.
  void read(const Line& line, bool has_key);
  // Merges its events into the file's others, in place of the tracebacks that only carry them.
  void finish(std::vector<Event>& events);

 private:
  // A line as it stands in the file.
  struct Piece {
    int64_t number = 0;
    size_t offset = 0;  // in `joined_`
    std::string text;
  };

  void end_message();
  void take(const TorchPattern& pattern, const std::map<std::string, std::string>& found, size_t from, size_t start,
            size_t end);
  model::Quote quote_of(size_t start, size_t end) const;

  std::string file_;
  Standings& standings_;
  int64_t lines_to_look_at_ = lines_of_a_paste;
  size_t matches_ = 0;
  bool timed_out_ = false;
  bool nccl_failed_ = false;
  // The line as it was printed, without white space.
  std::string joined_;
  std::vector<Piece> pieces_;
  std::optional<int32_t> label_;
  size_t last_columns_ = 0;
  std::vector<Event> events_;
  std::map<Kind, size_t> events_of_kind_;
  std::vector<std::pair<int64_t, int64_t>> spans_;  // the first and last line of each message
};

}  // namespace hangdog::logs
