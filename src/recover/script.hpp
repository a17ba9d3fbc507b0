// A program with a recipe that ran inside the user's script. hangdog changes no script, so that must resume it.
#pragma once

#include <string>
#include <vector>

#include "recover/search.hpp"

namespace hangdog::recover {

struct Script {
  std::string name;  // as it is shown
  std::string text;
};

// The shell script that this command runs, if any. It reads the file.
std::optional<Script> script_in(const std::vector<std::string>& command, const std::string& folder);

// Lines to print, with the one to change. None if running the scripts again may well resume the program of `plan`.
std::vector<std::string> objection_to_restarting_a_script(const Plan& plan, const Search& search,
                                                          const std::vector<Script>& scripts);

}  // namespace hangdog::recover
