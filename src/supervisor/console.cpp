#include "supervisor/console.hpp"

#include <system_error>

#include "model/text.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {

void print(const std::string& text) {
  const auto write = [&] { return std::string(sys::write_all(STDERR_FILENO, text) ? "" : "failed"); };
  try {
    sys::in_child(sys::Seconds(2), write, true);
  } catch (const std::system_error&) {
    write();
  }
}

void say(const std::string& line) { print("hangdog: " + model::printable(line) + "\n"); }

bool wants_colour(int fd) { return isatty(fd) != 0 && !sys::variable("NO_COLOR") && sys::variable("TERM") != "dumb"; }

}  // namespace hangdog::supervisor
