// Finds a recipe's program in a command such as `srun -n 8 python -m pyfr run ...`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "recover/recipe.hpp"

namespace hangdog::recover {

struct LaunchLine {
  std::vector<std::string> launcher;   // all up to the program, and the program itself
  std::vector<std::string> arguments;  // the program's
  std::string folder;                  // in which it runs
  std::string input;                   // the file on its standard input, if any
};

std::optional<LaunchLine> find_program(const Recipe& recipe, const std::vector<std::string>& command,
                                       const std::string& folder);

std::string path_from(const std::string& folder, const std::string& path);

bool has_option(const LaunchLine& line, const std::string& option);

}  // namespace hangdog::recover
