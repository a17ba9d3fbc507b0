// Says how a finished job ended, from what its files hold.
#pragma once

#include <string>
#include <vector>

#include "logs/reading.hpp"
#include "model/verdict.hpp"

namespace hangdog::logs {

struct Explanation {
  model::Verdict verdict;
  std::string job;  // its id, if the files give one
  std::vector<std::string> hosts;
};

Explanation explain(const Reading& reading);

}  // namespace hangdog::logs
