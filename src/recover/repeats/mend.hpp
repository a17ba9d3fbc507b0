// Takes the repeated steps out of a file that several attempts have written to. It can block.
#pragma once

#include <string>
#include <vector>

#include "recover/repeats/repeats.hpp"

namespace hangdog::recover {

// Where in the file a later attempt began to write.
struct Seam {
  uint64_t at = 0;
  Start start = Start::unknown;
};

struct Patchwork {
  std::string path;
  std::optional<uint64_t> from;  // where the first attempt began, if that is known
  std::vector<Seam> seams;
};

// Whether it holds any step twice.
bool has_repeats(const Patchwork& file, const LineFilter& is_ours);
// Writes it anew through `descriptor`, from its `copy`, with the last attempt's output for each step. It stays the same
// file, for those who have it open. Throws std::runtime_error.
void take_out_repeats(const Patchwork& file, const std::string& copy, int descriptor, const LineFilter& is_ours);

}  // namespace hangdog::recover
