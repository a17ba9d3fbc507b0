// Call stacks, and the addresses in them.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::model {

using Pid = int32_t;

// A program or library, as a process has it mapped.
struct Module {
  std::string path;
  std::string build_id;  // hexadecimal; empty if it has none
  auto operator<=>(const Module&) const = default;
  HANGDOG_FIELDS(path, build_id)
};

// A place in the source. Unknown parts are empty or 0.
struct Place {
  std::string function;
  std::string file;
  int32_t line = 0;
  auto operator<=>(const Place&) const = default;
  HANGDOG_FIELDS(function, file, line)
};

struct Frame {
  Module module;        // empty for a Python frame
  uint64_t offset = 0;  // the address as the module's own file has it; in a caller, one byte into the call
  Place place;          // for a native frame, filled in by the symbol look-up
  bool python = false;
  // The outermost Python frame of one call of the interpreter's loop. It tells where it belongs among native frames.
  bool enters_interpreter = false;
  std::map<std::string, std::string> values;  // of the few variables that model/python_calls.cpp asks for
  auto operator<=>(const Frame&) const = default;
  HANGDOG_FIELDS(module, offset, place, python, enters_interpreter, values)
};

// Innermost frame first. As it leaves the probe, `frames` is native only and `python` holds the interpreter's frames.
// After the symbol look-up, `frames` has both, and one frame for each inlined call.
struct Stack {
  std::vector<Frame> frames;
  std::vector<Frame> python;
  bool complete = false;  // unwound to the thread's start
  auto operator<=>(const Stack&) const = default;
  HANGDOG_FIELDS(frames, python, complete)
};

}  // namespace hangdog::model
