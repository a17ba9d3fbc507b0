// Shows an incident on standard output, and saves it if asked.
#pragma once

#include <string>

#include "model/stored.hpp"

namespace hangdog::cli {

struct Presentation {
  std::string out;  // no folder is made without it
  bool json = false;
  bool of_another_user = false;

  // Throws if `out` cannot be written.
  void check() const;
};

// The evidence may be empty, for a verdict made from logs. `rerun` is for rerun.txt.
void present(model::Saved saved, const std::string& rerun, const Presentation& presentation);

}  // namespace hangdog::cli
