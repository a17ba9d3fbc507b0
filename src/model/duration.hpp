// Lengths of time, as users type them and as reports say them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace hangdog::model {

using Seconds = std::chrono::duration<double>;

// Reads "90s", "5m", "1.5h", "2d", "250ms", plain seconds, or Slurm's [D-]HH:MM:SS and MM:SS.
std::optional<Seconds> parse_duration(std::string_view text);

// "8 s", "5 min", "2 h 10 min", "3 days".
std::string spoken(Seconds length);

// The next round value that parse_duration() reads: "30s", "15m", "2h".
std::string as_option(Seconds length);

}  // namespace hangdog::model
