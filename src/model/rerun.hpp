// One line of shell that does what a task did, whichever launcher runs it and from whichever folder.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::model {

// It may hold secrets, and is never stored.
struct Invocation {
  std::string folder;                            // empty if unknown
  std::map<std::string, std::string> variables;  // that its launcher set for it
  std::vector<std::string> words;                // a program and its arguments,
  std::string redirections;                      // with these,
  std::string line;                              // or else a line for bash
  HANGDOG_FIELDS(folder, variables, words, redirections, line)
};

// Empty if it has neither words nor a line.
std::string rerun_line(const Invocation& invocation);

}  // namespace hangdog::model
