// While a command waits, one line on standard error counts the seconds, if that is a terminal.
#pragma once

#include <atomic>
#include <string>
#include <thread>

namespace hangdog::cli {

class ProgressLine {
 public:
  explicit ProgressLine(const std::string& doing);
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  std::atomic<bool> over_ = false;
  std::thread ticker_;
};

}  // namespace hangdog::cli
