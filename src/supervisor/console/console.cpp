#include "supervisor/console/console.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <set>
#include <system_error>

#include "model/text.hpp"
#include "report/mask.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::supervisor {
namespace {

// Longer than a reader that is only busy takes. After that the words are dropped.
constexpr sys::Seconds print_limit{2};

std::set<size_t>& digests_of_printed_lines() {
  static std::set<size_t> digests;
  return digests;
}

// A job may write to the same file by its name, and then its output lies where our next words would go.
bool write_after_all_that_is_there(std::string text) {
  struct stat file {};
  const bool appends = (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) != 0;
  if (appends || fstat(STDERR_FILENO, &file) != 0 || !S_ISREG(file.st_mode) ||
      lseek(STDERR_FILENO, 0, SEEK_CUR) == file.st_size)
    return sys::write_all(STDERR_FILENO, text);
  // This leaves the position that we share with the job alone. To open the file anew would break a lease on it.
  const iovec words{text.data(), text.size()};
  return pwritev2(STDERR_FILENO, &words, 1, file.st_size, RWF_APPEND) == std::ssize(text);
}

}  // namespace

bool was_printed(std::string_view line) {
  return digests_of_printed_lines().contains(std::hash<std::string_view>()(line));
}

void print(const std::string& text) {
  // A farm may bring notices without end.
  constexpr size_t most_remembered = 100'000;
  for (const std::string_view line : model::split(text, '\n')) {
    if (!line.empty() && digests_of_printed_lines().size() < most_remembered)
      digests_of_printed_lines().insert(std::hash<std::string_view>()(line));
  }
  const auto write = [&] { return std::string(write_after_all_that_is_there(text) ? "" : "failed"); };
  try {
    sys::in_child(print_limit, write, true);
  } catch (const std::system_error&) {
    write();
  }
}

void print_unless_it_is_there(const std::string& text, const std::vector<std::string>& files) {
  const auto append = [&] {
    struct stat ours {};
    fstat(STDERR_FILENO, &ours);
    std::string target;
    for (const std::string& path : files) {
      struct stat file {};
      if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) continue;
      if (file.st_dev == ours.st_dev && file.st_ino == ours.st_ino) return std::string();
      if (target.empty()) target = path;
    }
    sys::write_all(sys::Fd(open(target.c_str(), O_WRONLY | O_APPEND)).get(), text);
    return std::string();
  };
  sys::in_child(print_limit, append, true);
}

void say(const std::string& line) { print("hangdog: " + model::printable(mask().advice(line)) + "\n"); }

report::Mask& mask() {
  static report::Mask known = [] {
    report::Mask fresh;
    fresh.learn_variables(sys::own_environment());
    return fresh;
  }();
  return known;
}

bool wants_colour(int fd) { return isatty(fd) != 0 && !sys::variable("NO_COLOR") && sys::variable("TERM") != "dumb"; }

}  // namespace hangdog::supervisor
