// What `check` measures on each node, and what it concludes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/hardware.hpp"
#include "model/observation.hpp"
#include "model/text.hpp"

namespace hangdog::model {

struct FolderHealth {
  std::string path;
  std::string mount;                   // "/scratch (lustre, from 10.0.0.1@o2ib:/s)"
  std::optional<Seconds> answered_in;  // nothing if it did not
  std::string error;                   // "No such file or directory"
  bool full = false;
  HANGDOG_FIELDS(path, mount, answered_in, error, full)

  bool is_absent_or_closed() const { return contains_any(error, {"No such", "denied"}); }
};

// A process of the user's that has lost whatever started it, and is not of this job.
struct Stray {
  Pid pid = 0;
  std::string program;
  std::string job;  // that it came from, if its variables tell
  Seconds age{};
  float cpus = 0;  // that it uses or waits for
  uint64_t resident = 0;
  HANGDOG_FIELDS(pid, program, job, age, cpus, resident)
};

struct Speed {
  std::string processor;               // its model; only nodes with the same are compared
  double share = 0;                    // of one CPU, that a busy thread got
  double steps = 0;                    // of arithmetic, in a second on the CPU
  std::optional<double> bytes_copied;  // likewise
  HANGDOG_FIELDS(processor, share, steps, bytes_copied)
};

struct Health {
  std::string host;
  std::vector<FolderHealth> folders;
  Hardware hardware;
  std::optional<uint64_t> memory_total;
  std::optional<uint64_t> memory_available;
  std::optional<uint64_t> shm_total;
  std::optional<uint64_t> shm_free;
  std::vector<Stray> strays;
  Speed speed;
  std::optional<int32_t> ptrace_scope;  // Yama's, where the kernel has it
  HANGDOG_FIELDS(host, folders, hardware, memory_total, memory_available, shm_total, shm_free, strays, speed,
                 ptrace_scope)
};

enum class Probe { answer, folder, gpu, fabric, memory, shm, strays, cpu, memory_speed, ptrace };

struct Remark {
  std::string host;  // empty if it is about no node in particular
  Probe probe = Probe::answer;
  Observation observation;
};

struct Checkup {
  std::vector<std::string> hosts;  // all that were to be checked
  std::vector<Health> nodes;
  std::vector<Remark> problems;
  std::vector<Remark> notes;           // worth knowing, but no reason to avoid a node
  std::vector<std::string> unchecked;  // out of our reach, through no known fault of theirs
};

}  // namespace hangdog::model
