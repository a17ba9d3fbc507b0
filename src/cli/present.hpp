// Shows an incident on standard output, and saves it if asked.
#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "model/stored.hpp"

namespace hangdog::cli {

struct Presentation {
  std::string out;  // no folder is made without it
  bool json = false;

  // Throws if `out` cannot be written.
  void check() const;
};

// The evidence may be empty, for a verdict made from logs.
void present(const model::Saved& saved, const Presentation& presentation);

// While it lives, one line on standard error counts the seconds, if that is a terminal.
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
