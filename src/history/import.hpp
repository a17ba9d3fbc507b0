// Adds the jobs of `sacct -P` to the history.
#pragma once

#include <string>
#include <vector>

#include "history/ledger.hpp"

namespace hangdog::history {

struct Imported {
  size_t added = 0;
  size_t known = 0;
  size_t expired = 0;
  size_t not_over = 0;  // still running, or never started
  size_t undated = 0;   // of those added; they count from today
  size_t bad_rows = 0;
  std::vector<std::string> problems;  // of the first few bad rows
};

// Adds what `ledger` lacks to it and to `folder`. "-" is standard input.
// Throws std::runtime_error, naming the file and the cause, if it is of no use or the history cannot be written.
Imported import_sacct(const std::string& path, const std::string& folder, Ledger& ledger, int64_t since, int64_t now);

}  // namespace hangdog::history
