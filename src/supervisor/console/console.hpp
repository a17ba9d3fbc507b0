// hangdog's own words on standard error, which may be a full pipe or a file on a dead mount.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hangdog::report {
class Mask;
}

namespace hangdog::supervisor {

// Gives up after two seconds.
void print(const std::string& text);
// Whether it is one of the lines that `print` was given.
bool was_printed(std::string_view line);
// Appends to the first of these files, unless standard error goes to one of them.
void print_unless_it_is_there(const std::string& text, const std::vector<std::string>& files);
// One line, after "hangdog: ", and masked.
void say(const std::string& line);
// It knows the secrets of our own variables, and whatever it has learnt since.
report::Mask& mask();
// On a terminal, and not with NO_COLOR.
bool wants_colour(int fd);

}  // namespace hangdog::supervisor
