// Tells the processes of other scheduler jobs. One that was submitted from inside ours inherits the mark.
#pragma once

#include <map>
#include <set>
#include <string>

#include "probe/proc.hpp"

namespace hangdog::agent {

class OtherJobs {
 public:
  // `own_ids`: the job id variables that hangdog itself was started with. There are none outside any job.
  explicit OtherJobs(const std::map<std::string, std::string>& own_ids);

  // For a process with the mark that does not descend from a member. Its parent must have been asked about first.
  bool claims(model::Pid pid, const probe::Stat& stat, const probe::Variables& variables);
  // `pids` are those that still exist, rising.
  void forget_all_but(const std::vector<model::Pid>& pids);

 private:
  std::set<std::pair<std::string, std::string>> own_ids_;  // by variable
  std::map<model::Pid, model::Pid> sessions_;              // of the processes claimed
};

}  // namespace hangdog::agent
