// GNU parallel's options, as far as they decide when it starts or ends a task.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "model/duration.hpp"

namespace hangdog::model {

struct ParallelOptions {
  bool has_time_out = false;
  int32_t tries = 1;
  Seconds delay{};  // between the starts of two tasks
  // An option that is none of those and is not known to leave it idle until a task ends, or why they are not all known.
  std::string unknown;
};

// Variables and files that hold more options. A path may begin with a variable that lists folders.
inline constexpr std::string_view variables_of_parallel[] = {"PARALLEL", "PARALLEL_CSH"};
inline constexpr std::string_view files_of_parallel[] = {
    "/etc/parallel/config",  "$HOME/.parallel/config",           "$HOME/.config/parallel/config",   "$HOME/.parallelrc",
    "$PARALLEL_HOME/config", "$XDG_CONFIG_HOME/parallel/config", "$XDG_CONFIG_DIRS/parallel/config"};

// `standing` is the text of those. The command line may begin with an interpreter.
ParallelOptions read_parallel_options(std::string_view standing, std::span<const std::string> command);

}  // namespace hangdog::model
