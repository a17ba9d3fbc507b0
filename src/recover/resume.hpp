// The command for the next attempt.
#pragma once

#include <string>
#include <vector>

#include "recover/search.hpp"

namespace hangdog::recover {

struct Resumption {
  std::vector<std::string> command;  // empty if starting again would only destroy work
  std::vector<std::string> notes;    // to print: where it starts from, and what was passed over
  bool resumes = false;              // from the newest checkpoint
};

Resumption resumption(const Plan& plan, const Search& search);

// A program that chooses its own checkpoint would fail on one that is cut short, or begin again over the whole ones.
std::string objection_to_a_cut_file(const Plan& plan, const Search& search);

}  // namespace hangdog::recover
