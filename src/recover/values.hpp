// Reads a recipe's values from the program's arguments and input files, and puts them into its patterns.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "recover/launch_line.hpp"

namespace hangdog::recover {

// Each value of the recipe that was found. Reads the program's input files.
using Values = std::map<std::string, std::vector<std::string>>;
Values find_values(const Recipe& recipe, const LaunchLine& line);

// Absolute patterns for glob(3). One that uses a value which was not found is left out.
std::vector<std::string> fill_patterns(const std::vector<std::string>& patterns, const Recipe& recipe,
                                       const Values& values, const std::string& folder);
// Puts in the values as they are.
std::string fill_text(std::string text, const Values& values);

std::vector<std::string> paths_matching(const std::vector<std::string>& patterns);
std::string glob_escaped(std::string_view text);

}  // namespace hangdog::recover
