// Shows an incident on standard output, and saves it if asked.
#pragma once

#include <string>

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

}  // namespace hangdog::cli
