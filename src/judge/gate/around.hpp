// What the gate needs of the rest of the job, to rule on one task.
#pragma once

#include "judge/wait_graph.hpp"

namespace hangdog::judge::gate {

struct Around {
  const WaitGraph& script;           // all that is in no task
  bool all_tasks_are_stuck = false;  // each is a closed world by itself, or waits its turn
};

}  // namespace hangdog::judge::gate
