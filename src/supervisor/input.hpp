// The job's standard input, which each attempt must find as the first one did. hangdog takes nothing from it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "sys/fd.hpp"

namespace hangdog::supervisor {

class Input {
 public:
  // Before the first attempt.
  Input();
  // Makes it ready for the next. False if some of it has been read and cannot be had again.
  bool rewind();

 private:
  std::optional<off_t> offset_;       // of a file
  std::optional<std::string> whole_;  // of a pipe whose writer had finished, as with a here-document
  bool is_a_stream_ = false;
  sys::Fd reads_;  // tells whether any other pipe or a socket has been read
};

}  // namespace hangdog::supervisor
