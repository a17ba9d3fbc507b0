// Watches, during an attempt, the files that the one before has written. Afterwards a file that was appended to cannot
// be told from one that was written anew and came out longer. It runs in a process of its own, and opens no file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/fields.hpp"
#include "sys/fd.hpp"

namespace hangdog::supervisor {

struct Appended {
  std::string path;
  uint64_t from = 0;  // its size before the attempt
  bool has_grown = false;
  bool was_read = false;  // after the last was appended
  HANGDOG_FIELDS(path, from, has_grown, was_read)
};

class Lookout {
 public:
  // Returns once it has the sizes. Throws std::runtime_error.
  explicit Lookout(const std::vector<std::string>& paths);
  // Those that were not written anew, whether or not they grew. Nothing if they do not answer.
  std::optional<std::vector<Appended>> finish();

 private:
  sys::Fd lifeline_;
  sys::Fd answer_;
};

}  // namespace hangdog::supervisor
