// The job's standard input, and whatever else it inherits open for reading. Each attempt must find these as the first
// one did. hangdog takes nothing from them.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "sys/fd.hpp"

namespace hangdog::supervisor {

class Input {
 public:
  // Before the first attempt.
  Input();
  // Makes them ready for the next. False if some of one has been read and cannot be had again.
  bool rewind();

 private:
  std::map<int, off_t> offsets_;       // of files
  std::map<int, std::string> wholes_;  // of pipes whose writer had finished, as with a here-document
  sys::Fd reads_;                      // tells whether any other pipe or a socket has been read
  bool all_watched_ = true;
};

}  // namespace hangdog::supervisor
