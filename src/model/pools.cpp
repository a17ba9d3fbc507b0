#include "model/pools.hpp"

#include <algorithm>
#include <span>

#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::model {
namespace {

struct PoolFunctions {
  std::string_view pool;
  PoolDuty duty;  // for a worker's loop, runs_a_task
  std::string_view file;
  std::vector<std::string_view> names;
};

const PoolFunctions* pool_functions_with(const Frame& frame) {
  using enum PoolDuty;
  static const PoolFunctions table[] = {
      {"multiprocessing", runs_a_task, "/multiprocessing/pool.py", {"worker"}},
      {"multiprocessing", awaits_results, "/multiprocessing/pool.py", {"get", "wait", "next", "join"}},
      {"multiprocessing", manages, "/multiprocessing/pool.py", {"_handle_*"}},
      {"multiprocessing", manages, "/multiprocessing/queues.py", {"_feed"}},
      {"concurrent.futures", runs_a_task, "/concurrent/futures/process.py", {"_process_worker"}},
      {"concurrent.futures", runs_a_task, "/concurrent/futures/thread.py", {"_worker"}},
      {"concurrent.futures",
       awaits_results,
       "/concurrent/futures/_base.py",
       {"result", "exception", "wait", "as_completed", "__exit__"}},
      {"concurrent.futures", manages, "/concurrent/futures/process.py", {"wait_result_broken_or_wakeup"}},
      {"joblib", runs_a_task, "/loky/process_executor.py", {"_process_worker"}},
      {"joblib", awaits_results, "/joblib/parallel.py", {"retrieve", "_retrieve"}},
      {"joblib", manages, "/loky/process_executor.py", {"wait_result_broken_or_wakeup"}},
      {"joblib", manages, "/loky/backend/queues.py", {"_feed"}},
      {"joblib", manages, "/loky/backend/resource_tracker.py", {"main"}},
      {"Dask", runs_a_task, "/distributed/threadpoolexecutor.py", {"_worker"}},
      {"Dask", awaits_results, "/distributed/client.py", {"gather", "result", "wait", "get", "__next__"}},
      {"Dask", awaits_results, "/dask/local.py", {"queue_get"}},
  };
  if (!frame.python) return nullptr;
  const auto* found = std::ranges::find_if(table, [&](const PoolFunctions& row) {
    return frame.place.file.ends_with(row.file) && is_among(frame.place.function, row.names);
  });
  return found == std::end(table) ? nullptr : found;
}

// By what its loop has called. A thread's queue is written in C, and so may be a process's task.
bool is_between_tasks(std::span<const Frame> called, const Frame& loop) {
  const auto first = std::find_if(called.rbegin(), called.rend(), [](const Frame& frame) { return frame.python; });
  if (first != called.rend())
    return is_among(base_name(first->place.file), {"queue.py", "queues.py", "process_executor.py"}) &&
           is_among(first->place.function, {"get", "put", "_sendback_result"});
  return loop.place.function == "_worker" ||
         std::ranges::any_of(called, [](const Frame& frame) { return contains(frame.module.path, "/_queue."); });
}

}  // namespace

PoolRole pool_role_of(const Stack& stack) {
  PoolRole role;
  bool within_the_users = false;
  for (const Frame& frame : stack.frames) {
    within_the_users |= is_users_python(frame);
    const PoolFunctions* row = pool_functions_with(frame);
    if (row == nullptr) continue;
    role.is_called_back |= row->duty == PoolDuty::manages && within_the_users;
    if (row->duty != PoolDuty::runs_a_task && within_the_users) continue;
    if (row->duty != PoolDuty::runs_a_task) {
      // The outermost counts, since one library builds on another.
      role = {row->duty, row->pool, row->pool == "Dask"};
    } else if (role.duty == PoolDuty::none) {
      const auto replaces = [](const Frame& outer) { return outer.place.function == "_maintain_pool"; };
      return {is_between_tasks({stack.frames.data(), &frame}, frame) ? PoolDuty::awaits_work : PoolDuty::runs_a_task,
              row->pool, row->pool == "Dask", std::any_of(&frame, stack.frames.data() + stack.frames.size(), replaces),
              &frame};
    } else {
      break;
    }
  }
  role.shuts_down = std::ranges::any_of(
      stack.frames, [](const Frame& frame) { return frame.python && frame.place.function == "_terminate_pool"; });
  return role;
}

}  // namespace hangdog::model
