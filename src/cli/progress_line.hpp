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

  // From any thread.
  void count(size_t done, size_t total);

 private:
  std::atomic<bool> over_ = false;
  std::atomic<size_t> done_ = 0;
  std::atomic<size_t> total_ = 0;
  std::thread ticker_;
};

}  // namespace hangdog::cli
