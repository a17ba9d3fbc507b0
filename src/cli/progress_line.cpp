#include "cli/progress_line.hpp"

#include <fmt/core.h>

#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::cli {
namespace {

// Soon enough for the line to vanish before the answer comes.
constexpr sys::Seconds between_redraws{0.1};

}  // namespace

ProgressLine::ProgressLine(const std::string& doing) {
  if (isatty(STDERR_FILENO) == 0) return;
  ticker_ = std::thread([this, doing] {
    std::string line;
    for (const sys::Instant start = sys::now(); !over_; sys::sleep_for(between_redraws)) {
      const std::string counts = total_ == 0 ? "" : fmt::format(", {} of {} done", done_.load(), total_.load());
      line = fmt::format("\rhangdog: {}{} ({:.0f} s) ", doing, counts, (sys::now() - start).count());
      sys::write_all(STDERR_FILENO, line);
    }
    sys::write_all(STDERR_FILENO, "\r" + std::string(line.size(), ' ') + "\r");
  });
}

void ProgressLine::count(size_t done, size_t total) {
  done_ = done;
  total_ = total;
}

ProgressLine::~ProgressLine() {
  over_ = true;
  if (ticker_.joinable()) ticker_.join();
}

}  // namespace hangdog::cli
