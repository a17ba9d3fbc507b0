// What a running srun tells of its step, whose tasks are not its children and may be on other nodes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agent/members.hpp"
#include "probe/mounts.hpp"

namespace hangdog::agent {

// Under --label, slurmstepd itself writes the files that are named by task or node, and its descriptors are closed to
// us. These are the shell patterns for their names.
std::vector<std::string> labelled_output_patterns(const std::vector<std::string>& command, const std::string& job_id);

// Whether every srun here is still without its step, and one of them has been for long.
bool only_waits_for_steps(Members& members);

class Srun {
 public:
  Srun(const Member& member, const std::string& job_id);

  // Those on which it listens. Its tasks have one of them in SLURM_SRUN_COMM_PORT.
  const std::vector<uint16_t>& ports();
  // The first few files that fit those patterns, and that this node sees.
  using Files = std::vector<std::pair<std::string, probe::FileFacts>>;
  const Files& labelled_outputs();

 private:
  model::Pid pid_;
  probe::Stat stat_;
  std::vector<std::string> patterns_;
  std::vector<uint16_t> ports_;
  size_t descriptors_ = 0;  // how many it had when `ports_` was read
  Files files_;
  model::Seconds next_search_{};  // by its age
  std::weak_ptr<void> searching_;
};

}  // namespace hangdog::agent
