// What the stack of a thread shows of the libraries that Python jobs are spread over ranks and workers with.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/id_set.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

enum class Runtime : uint8_t { mpi, torch, jax };
// As in report.json.
std::string_view name_of(Runtime runtime);

// The variables of a frame of that function that are worth reading. Never any of the user's.
std::vector<std::string_view> variables_wanted_in(const Place& function);

// A call that waits for other ranks, in a runtime that has no recorder.
struct RuntimeCall {
  Runtime runtime = Runtime::torch;
  std::string name;  // "all_reduce"

  bool in_step = false;  // DDP makes it by itself, in each step of training
  Rank peer = -1;        // of a send or a receive
};
std::optional<RuntimeCall> runtime_call_of(const Stack& stack);

// A wait for the others to start. What the stack does not tell is left as it is here.
struct Rendezvous {
  std::string_view call;
  bool of_nodes = false;  // torchrun's own
  Rank rank = -1;
  int32_t size = 0;
  std::string address;
};
std::optional<Rendezvous> rendezvous_of(const Stack& stack);

// The script has returned or raised, and its process has yet to exit.
bool is_past_its_script(const Stack& stack);
bool is_compiling(const Stack& stack);

enum class WorkerRole : uint8_t {
  none,
  awaits_a_batch,  // of a DataLoader
  loads_a_batch,
  task_awaits_a_task,  // in Dask
  awaits_its_parent,   // a fork of R's that has finished or failed, and sleeps until it is collected
};
WorkerRole worker_role_of(const Stack& stack);
// Of a DataLoader's worker.
std::optional<int32_t> worker_number_of(const Stack& stack);

}  // namespace hangdog::model
