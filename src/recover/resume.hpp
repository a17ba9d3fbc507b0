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

// `plan` is for a program that ran inside the script. Empty if running that again may well resume it.
std::string objection_to_restarting_a_script(const Plan& plan, const Search& search);

}  // namespace hangdog::recover
