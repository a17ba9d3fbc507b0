// A node's devices.
#pragma once

#include <string>
#include <vector>

#include "model/fields.hpp"

namespace hangdog::model {

struct Hardware {
  std::vector<std::string> unseen;
  HANGDOG_FIELDS(unseen)
};

}  // namespace hangdog::model
