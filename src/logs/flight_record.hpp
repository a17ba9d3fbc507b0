// Reads the dumps of PyTorch's Flight Recorder: one file for each rank, with its last collective operations.
#pragma once

#include <string>
#include <string_view>

#include "logs/standing.hpp"

namespace hangdog::logs {

inline constexpr size_t largest_dump = size_t{256} << 20;

enum class DumpForm { none, json, pickle };
DumpForm dump_form(std::string_view start_of_file);

// The folder's dumps in JSON or, if it has none, one that is pickled. None if it is no folder.
std::vector<std::string> dumps_in(const std::string& folder);

// Throws std::runtime_error, saying what is wrong and what to do. A pickle is always refused.
void read_dump(const std::string& name, std::string_view bytes, Standings& standings);

}  // namespace hangdog::logs
