// Where the time of a moving job goes, as sampled over some seconds.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "model/id_set.hpp"
#include "model/stack.hpp"

namespace hangdog::model {

// Of a main thread, at one moment. A thread that waits for a CPU is `running` too.
enum class Occupation : uint8_t { running, in_mpi, on_files, paging, stopped, asleep };

struct ProfileSample {
  Occupation occupation = Occupation::running;
  Shared<Stack> stack;
  std::string path;  // of the file that it waits for
  std::string mount;
  HANGDOG_FIELDS(occupation, stack, path, mount)
};

struct Profile {
  Seconds length{};
  int32_t rounds = 0;     // at which its main thread's state was read
  int32_t stacks = 0;     // that were taken of it
  bool recorded = false;  // the recorder told when it was in MPI; else the stacks did
  std::map<Occupation, float> shares;
  std::vector<ProfileSample> samples;  // a fair few of each occupation
  // The share of the time in which the main thread ran or was ready to: by the rounds, and by the kernel's account.
  float seen_ready = 0;
  std::optional<float> main_ready;
  // Of all its threads:
  float cpus_used = 0;
  float cpus_wanted = 0;
  int32_t busy_threads = 0;
  IdSet allowed_cpus;      // of the busy ones
  float major_faults = 0;  // a second
  bool throttled = false;  // by its cgroup's CPU limit
  float core_speed = 0;    // in trials on the CPUs that its main thread was on; 0 if there were none
  HANGDOG_FIELDS(length, rounds, stacks, recorded, shares, samples, seen_ready, main_ready, cpus_used, cpus_wanted,
                 busy_threads, allowed_cpus, major_faults, throttled, core_speed)
};

// A busy process that is not the job's.
struct Rival {
  Pid pid = 0;
  std::string program;
  float cpus_used = 0;
  IdSet allowed_cpus;
  HANGDOG_FIELDS(pid, program, cpus_used, allowed_cpus)
};

struct GpuLoad {
  int32_t index = 0;
  int32_t readings = 0;
  float use = 0;          // the mean share of the time in which a kernel ran
  float slowed_down = 0;  // the share of the readings in which its clocks were held down
  bool too_hot = false;   // and some gave that as the reason
  HANGDOG_FIELDS(index, readings, use, slowed_down, too_hot)
};

struct NodeProfile {
  double speed = 0;    // steps of arithmetic a second, on one CPU
  float refaults = 0;  // pages a second that were read again after memory had run short
  std::vector<Rival> rivals;
  std::vector<GpuLoad> gpus;
  HANGDOG_FIELDS(speed, refaults, rivals, gpus)
};

}  // namespace hangdog::model
