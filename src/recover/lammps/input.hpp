// Reads a LAMMPS input into its commands, and follows its variables as far as they are constant.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recover/launch_line.hpp"

namespace hangdog::recover::lammps {

struct Command {
  std::string file;
  size_t first_line = 0;
  size_t last_line = 0;
  bool is_included = false;
  std::vector<std::string> words;   // as written
  std::vector<std::string> values;  // the same with their variables put in, where those are known, and without quotes
  bool freezes_state = false;       // it takes a value from the simulation as that is when the line is read

  // Empty past the last.
  const std::string& operator[](size_t at) const;
  // Where `keyword` is among the values from `from` on.
  std::optional<size_t> find(std::string_view keyword, size_t from = 1) const;
  std::string text() const;
  // "line 8 of in.melt (`velocity all create 3.0 87287`)"
  std::string place() const;
};

// In a file's name, it has each attempt write a file of its own.
inline constexpr std::string_view mark_of_an_attempt = ".from$(step)";

// With the commands of the files that it includes. None if it cannot be read.
std::vector<Command> read_input(const LaunchLine& line, const std::string& name);

}  // namespace hangdog::recover::lammps
