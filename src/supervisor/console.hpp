// hangdog's own words on standard error, which may be a full pipe or a file on a dead mount.
#pragma once

#include <string>

namespace hangdog::supervisor {

// Gives up after two seconds.
void print(const std::string& text);
// One line, after "hangdog: ".
void say(const std::string& line);
// On a terminal, and not with NO_COLOR.
bool wants_colour(int fd);

}  // namespace hangdog::supervisor
