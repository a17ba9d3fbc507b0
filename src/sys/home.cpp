#include "sys/home.hpp"

#include <stdexcept>

#include "sys/process.hpp"

namespace hangdog::sys {

std::string hangdog_home() {
  if (const auto home = variable("HANGDOG_HOME")) return *home;
  if (const auto state = variable("XDG_STATE_HOME")) return *state + "/hangdog";
  if (const auto home = variable("HOME")) return *home + "/.local/state/hangdog";
  throw std::runtime_error("neither HANGDOG_HOME nor HOME is set");
}

}  // namespace hangdog::sys
