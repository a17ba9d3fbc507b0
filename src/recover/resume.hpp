// The command for the next attempt.
#pragma once

#include <string>
#include <vector>

#include "recover/search.hpp"

namespace hangdog::recover {

struct Resumption {
  std::vector<std::string> command;  // empty if starting again would only destroy work
  std::vector<std::string> notes;    // to print: where it starts from, and what was passed over
};

Resumption resumption(const Plan& plan, const Search& search);

// Replaces {checkpoint} in a shell command, so that the path stays text, inside quotes or out.
std::string with_checkpoint(std::string_view command, std::string_view path);

}  // namespace hangdog::recover
