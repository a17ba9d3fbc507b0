// Lines of output, as they are compared between two attempts.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace hangdog::recover {

// Dates and times of day differ in every attempt, so they count for nothing here.
struct OutputLine {
  size_t from = 0;  // in the output
  size_t to = 0;
  size_t content = 0;            // a digest
  size_t form = 0;               // one that is blind to numbers, so that all rows of a table share it
  std::optional<double> number;  // its first, which in a row is mostly the step
  size_t step = 0;  // a digest of its form, that number and the whole numbers after it, as in "epoch 2 batch 7"
};

using LineFilter = std::function<bool(std::string_view)>;

// Those that begin in `output` from byte `from` and are whole by byte `to`, but for any that are `left_out`.
std::vector<OutputLine> output_lines(std::string_view output, size_t from, size_t to, const LineFilter& left_out);

}  // namespace hangdog::recover
