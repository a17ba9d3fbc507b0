// What the stack of a thread shows of Python's pools of workers: multiprocessing, concurrent.futures, joblib and Dask.
#pragma once

#include <string_view>

#include "model/stack.hpp"

namespace hangdog::model {

enum class PoolDuty : uint8_t {
  none,
  awaits_results,
  runs_a_task,
  awaits_work,  // a worker between two tasks
  manages,      // a thread of the parent's that passes tasks and results on, or replaces workers
};

struct PoolRole {
  PoolDuty duty = PoolDuty::none;
  std::string_view pool;
  bool spans_processes = false;  // its workers need not descend from whoever awaits them
  bool is_a_replacement = false;
  // A worker's own loop. Frames further out may be its parent's, from before the fork.
  const Frame* loop = nullptr;
  bool is_called_back = false;  // one of the pool's own threads is in a generator or callback of the user's
  bool shuts_down = false;      // it is taking the pool down
};

PoolRole pool_role_of(const Stack& stack);

}  // namespace hangdog::model
