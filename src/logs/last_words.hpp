// What a program said just before its job failed or was ended, in words that hangdog does not know.
#pragma once

#include <vector>

#include "logs/event.hpp"
#include "logs/lines.hpp"

namespace hangdog::logs {

// Adds to the known `events` of a file a complaint that repeats until then, and an error with no work after it.
void add_last_words(const std::string& file, const std::vector<KeptLine>& last_lines, std::vector<Event>& events);

}  // namespace hangdog::logs
