// The limits that a process's control groups put on it, in version 1 or 2.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hangdog::probe {

struct CgroupFacts {
  std::optional<uint64_t> memory_limit;
  std::optional<double> cpu_limit;  // in CPUs
  std::optional<uint64_t> memory_kills;
  std::optional<uint64_t> times_throttled;
  bool frozen = false;
};

// From the text of /proc/PID/cgroup. Limits are the tightest of the group and those above it.
CgroupFacts read_cgroup(const std::string& membership, const std::string& root = "/sys/fs/cgroup");

// In the group of the scheduler's whole job, which outlives its steps, or at least in the process's own.
uint64_t memory_kills_in_job(const std::string& membership, const std::string& root = "/sys/fs/cgroup");

}  // namespace hangdog::probe
