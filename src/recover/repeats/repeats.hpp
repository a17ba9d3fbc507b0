// Finds what a later attempt has written again of an earlier one's output. Pure.
//
// Whether a command begins again or resumes by itself cannot be known before it runs, so its output has to tell.
#pragma once

#include <string_view>
#include <vector>

#include "recover/repeats/lines.hpp"

namespace hangdog::recover {

// Where the later attempt started.
enum class Start {
  beginning,   // the earlier one left nothing to resume from
  checkpoint,  // hangdog resumed it
  unknown,
};

struct Span {
  size_t from = 0;
  size_t to = 0;
};

struct Repeats {
  size_t opening = 0;  // bytes at the start of the later output that the earlier one opened with too, such as a header
  // The same steps, in each of them. All are in order, and after the opening.
  std::vector<Span> in_earlier;
  std::vector<Span> in_later;
  bool has_caught_up = false;  // the later one has got past all of the earlier
  bool is_void = false;        // nothing of the later one stands for the earlier, which must go as a whole
};

struct Comparison {
  Start start = Start::unknown;
  bool has_older_content = false;  // the earlier output may begin with what was there before the job
  LineFilter is_ours;              // hangdog's own lines, which are no repeats
};

Repeats find_repeats(std::string_view earlier, std::string_view later, const Comparison& comparison);

// The pieces of `output` from byte `from` that lie in none of the spans.
std::vector<std::string_view> all_but(std::string_view output, size_t from, const std::vector<Span>& spans);

}  // namespace hangdog::recover
