// The nodes that a job has, and the scheduler that gave them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "sys/process.hpp"

namespace hangdog::scheduler {

enum class Kind { local, slurm, pbs, lsf, ssh };

struct Allocation {
  Kind kind = Kind::local;
  std::string job_id;
  std::string own_host;
  std::vector<std::string> hosts;  // each once; it may lack `own_host`, as under salloc
  std::vector<std::string> slots;  // PBS: the lines of the node file
  int cores = 0;                   // 0 if unknown
  std::string job_name;  // as users write it: "33_2" for a task of an array, whose id may be that of the whole array

  std::vector<std::string> other_hosts() const;
  // "Slurm"; empty where there is no scheduler.
  std::string scheduler_name() const;
};

// From the variables that a scheduler has set; else from `hosts`, a list or a host file; else from the host options
// of the launch command. Throws std::invalid_argument if `hosts` cannot be read.
Allocation find_allocation(const sys::Environment& variables, const std::string& hosts,
                           const std::vector<std::string>& command);

// Asks the scheduler, for two seconds at most. Nothing if there is no limit, or it does not say.
std::optional<model::Seconds> time_left(const Allocation& allocation);

}  // namespace hangdog::scheduler
