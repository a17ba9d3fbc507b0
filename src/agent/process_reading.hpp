// A deep look at one process. Every step here can block on the job's files, so it works on a copy of what it needs.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "agent/launches.hpp"
#include "model/snapshot.hpp"
#include "probe/cgroup.hpp"
#include "probe/descriptors.hpp"
#include "probe/motion.hpp"
#include "probe/recorder.hpp"
#include "probe/stacks.hpp"
#include "probe/torch/process.hpp"

namespace hangdog::agent {

// What is kept from look to look while a rank stays in one MPI call.
struct CallHistory {
  std::shared_ptr<probe::DataWatch> data;
  std::map<model::Pid, std::vector<model::Shared<model::Stack>>> stacks;
  std::map<model::Pid, model::Shared<model::Stack>> stacks_in_tasks;  // of running threads, with a frame of the user's
};

struct ProcessReading {
  model::Process process;
  probe::CgroupFacts cgroup;
  probe::MemoryMap map;
  std::optional<probe::MemorySample> memory;
  std::optional<probe::MemorySample::Change> change;
  std::vector<std::string> secrets;
  std::vector<std::string> unseen;
  sys::Instant sampled_at;
  uint64_t page_faults = 0;
  CallHistory in_this_call;
  std::optional<probe::torch::Process> torch;
  std::shared_ptr<const model::ParallelOptions> parallel;
  bool polls_by_sleeping = false;  // it sleeps, or waits for a child that does
  probe::LastSends last_sends;
};

// In this order: before the window, and the others after it.
void begin_motion(ProcessReading& look, size_t most_pages);
void end_motion(ProcessReading& look);
void watch_data(ProcessReading& look, size_t most_pages);
void read_mutex_waits(ProcessReading& look);  // in place of the next three, for a light look
void read_waits(ProcessReading& look, probe::Descriptors& descriptors);
void read_stacks(ProcessReading& look, probe::StackReader& stacks, sys::Instant deadline);
void read_surroundings(ProcessReading& look, probe::Descriptors& descriptors, Launches& launches);
// The side threads of launchers and known runtimes. The descriptors that they read from would only swell the snapshot,
// since those differ from rank to rank.
void mark_helper_threads(model::Process& process);

// Whether the recorder has had it in the same blocking call since the last look.
bool stays_in_one_call(const model::Process& process);

}  // namespace hangdog::agent
