// What one thread of the job is doing, in the judge's terms.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "model/evidence.hpp"
#include "model/pools.hpp"
#include "model/python_calls.hpp"

namespace hangdog::judge {

using model::Bytes;
using model::Hosts;
using model::Observation;
using model::only_if;
using model::Share;

enum class Activity : uint8_t {
  computing,      // runs, and changes its data
  spinning,       // runs, and changes next to nothing
  in_mpi,         // waits inside an MPI call
  polling,        // polls MPI, in a loop of the program's own
  runtime_idle,   // polls MPI, in a known runtime's idle loop
  in_collective,  // waits inside a call of another runtime, which has a time-out of its own
  starting,       // is in MPI_Init, or in a rendezvous
  on_gpu,         // waits for a device
  in_pool,        // spins until its OpenMP team is done
  waiting,        // sleeps: see its Wait
  stopped,
  debugged,
  launching,
};

// What follows from a stack alone.
struct StackTraits {
  std::string mpi_call;
  const model::Frame* own = nullptr;
  bool called_back = false;      // MPI has called the program's code, as for a reduction of its own
  bool in_foreign_code = false;  // or code that may be the program's, or a part of MPI that we do not know
  bool in_mpi_library = false;
  bool clear_of_mpi = false;
  bool idle_loop = false;
  bool breaks_off = false;
  bool gpu = false;
  bool pool = false;
  bool asks_outside = false;  // it reads the clock, or asks for a file
  std::optional<model::RuntimeCall> runtime_call;
  std::optional<model::Rendezvous> rendezvous;
  model::WorkerRole role{};
  model::PoolRole pool_role;
  bool of_the_user = false;
  bool of_a_chatterer = false;
  bool compiles = false;
  bool past_its_script = false;
};

struct ThreadView {
  const model::Node* node = nullptr;
  const model::Process* process = nullptr;
  const model::Thread* snapshot = nullptr;
  model::Rank world_rank = -1;  // a copy, since going to a million processes for it takes long
  Activity activity = Activity::waiting;
  bool asks_outside = false;
  bool recorded = false;  // the recorder has it in a call that blocks
  bool in_foreign_code = false;
  // It is there for the threads that do the work, and is never blamed while they are. The gate pays this no heed.
  bool serves = false;
  std::string_view call;
  const StackTraits* traits = nullptr;                 // of `stack`
  const model::Shared<model::Stack>* stack = nullptr;  // its most typical sample
  const model::Frame* own = nullptr;

  const model::Wait& wait() const { return *snapshot->wait; }
  bool waits_in(model::WaitKind kind) const { return activity == Activity::waiting && wait().kind == kind; }
  bool runs() const { return activity == Activity::computing || activity == Activity::spinning; }
  bool is_main() const { return snapshot->tid == process->pid; }
  model::Rank rank() const { return world_rank; }
  model::WorkerRole role() const { return traits == nullptr ? model::WorkerRole::none : traits->role; }
  model::PoolDuty duty() const { return traits == nullptr ? model::PoolDuty::none : traits->pool_role.duty; }
  const model::Rendezvous* rendezvous() const {
    return activity == Activity::starting && traits != nullptr && traits->rendezvous ? &*traits->rendezvous : nullptr;
  }
};

class ThreadClassifier {
 public:
  // Adds a view of each thread but the helpers. They point into this object.
  void add(const model::Node& node, const model::Process& process, std::vector<ThreadView>& threads);

 private:
  const StackTraits& traits_of(const model::Shared<model::Stack>& stack);

  std::unordered_map<const model::Stack*, StackTraits> traits_;
  std::string_view last_call_;  // one copy for a run of threads, which is then quick to compare
};

bool changes_data(const model::Process& process);
bool is_in_the_users_python(const model::Process& process);
// A launcher, or anything else that only starts others and passes their output on.
bool only_launches(const model::Process& process);
// For Python's global lock, which another thread of its process has.
bool waits_for_the_gil(const ThreadView& thread);
// Or of a thread's task, in a way that does not show which.
bool awaits_the_end_of_a_thread(const ThreadView& thread);
// A critical section or a lock, in GCC's runtime, whose frames seldom have names.
bool waits_for_an_openmp_mutex(const ThreadView& thread);
// On a queue, an event or a condition variable, which no other thread holds.
bool awaits_a_notification(const ThreadView& thread);

}  // namespace hangdog::judge
