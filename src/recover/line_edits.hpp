// Changes to the lines of an input file, in a form that its owner can carry out.
#pragma once

#include <string>
#include <vector>

namespace hangdog::recover {

struct LineEdit {
  enum class Kind { insert_before, replace, insert_after, remove };
  Kind kind = Kind::replace;
  size_t first = 0;  // from 1
  size_t last = 0;
  std::string text;  // the new lines
};

// The one edit that makes `after` of `before`.
std::vector<LineEdit> edits_between(const std::string& before, const std::string& after);
// A line of shell that writes the edited copy.
std::string copying_line(const std::vector<LineEdit>& edits, const std::string& original, const std::string& copy);

}  // namespace hangdog::recover
