// What Slurm says of jobs.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "sys/process.hpp"

namespace hangdog::scheduler {

struct SlurmJob {
  std::string name;  // as users write it: "4711", or "4711_3" in an array
  std::string id;    // as srun needs it
  std::string state;
  unsigned user = 0;
  std::vector<std::string> hosts;
  int cores = 0;
  model::Seconds age{};
  std::optional<model::Seconds> time_left;
  std::string title;
};

// It is over, or never was one of Slurm's here.
struct NoSuchJob : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// What a scheduler's command prints. Throws std::runtime_error, with the last line that it complained with.
std::string answer_of(sys::Launch launch, model::Seconds limit);
// As `scontrol show job` does.
std::string describe_slurm_job(const std::string& name, model::Seconds limit);
// Of that description. A path runs to the end of its line.
std::string job_field(const std::string& description, const std::string& name, bool is_path = false);

// Reads "48(x2),24".
std::vector<int> counts_by_node(std::string_view text);

// Both throw std::runtime_error, with a line for the user.
SlurmJob find_slurm_job(const std::string& name, model::Seconds limit);
std::vector<SlurmJob> own_running_slurm_jobs(model::Seconds limit);

}  // namespace hangdog::scheduler
