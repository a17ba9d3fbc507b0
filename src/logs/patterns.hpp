// The messages that schedulers, MPI libraries and programs leave behind.
#pragma once

#include <span>
#include <string_view>

#include "logs/event.hpp"

namespace hangdog::logs {

inline constexpr size_t shortest_key = 7;

inline constexpr std::string_view hangdogs_verdict = "hangdog found a hang, and its report follows that line";

struct Pattern {
  Kind kind;
  // Text on the message's first line. Only lines that hold it are looked at further.
  std::string_view key;
  // An RE2 expression. A space stands for any white space, line breaks too, and ~ for any text over several lines.
  // {rank}, {host} and the like capture the members of Event: see matcher.cpp.
  std::string_view expression;
  std::string_view what;
  int lines = 3;            // that the message may take, with room for wrapping
  std::string_view advice;  // in place of its kind's
};

std::span<const Pattern> patterns();

}  // namespace hangdog::logs
