// Says how a finished job ended, from what its files hold.
#pragma once

#include <string>
#include <vector>

#include "logs/reading.hpp"
#include "model/evidence.hpp"

namespace hangdog::logs {

struct Explanation {
  model::Verdict verdict;
  std::string job;  // its id, if the files give one
  std::vector<std::string> hosts;
  model::FarmRecord farm;  // the tasks that finished
};

Explanation explain(const Reading& reading);

}  // namespace hangdog::logs
