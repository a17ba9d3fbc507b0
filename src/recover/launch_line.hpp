// Finds a recipe's program in a command such as `srun -n 8 python -m pyfr run ...`, and reads values from its
// arguments.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recover/recipe.hpp"

namespace hangdog::recover {

struct LaunchLine {
  std::vector<std::string> launcher;   // all up to the program, and the program itself
  std::vector<std::string> arguments;  // the program's
  std::string folder;                  // in which it runs
};

std::optional<LaunchLine> find_program(const Recipe& recipe, const std::vector<std::string>& command,
                                       const std::string& folder);

// Each value of the recipe that was found. Reads the program's input files.
using Values = std::map<std::string, std::vector<std::string>>;
Values find_values(const Recipe& recipe, const LaunchLine& line);

// Absolute patterns for glob(3). One that uses a value which was not found is left out.
std::vector<std::string> fill_patterns(const std::vector<std::string>& patterns, const Recipe& recipe,
                                       const Values& values, const std::string& folder);
// Puts in the values as they are.
std::string fill_text(std::string text, const Values& values);

std::string path_from(const std::string& folder, const std::string& path);
std::string glob_escaped(std::string_view text);

}  // namespace hangdog::recover
