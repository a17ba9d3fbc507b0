#include "supervisor/run.hpp"

#include <sys/prctl.h>

#include "supervisor/attempt.hpp"
#include "supervisor/job_environment.hpp"

namespace hangdog::supervisor {

int run(const RunOptions& options) {
  const auto allocation = scheduler::find_allocation(sys::own_environment(), options.hosts, options.command);
  const std::string id = allocation.job_id.empty() ? std::to_string(getpid()) : allocation.job_id;
  Archive archive(options.out.empty() ? "hangdog-" + id : options.out);
  if (!options.out.empty()) archive.check();
  std::optional<RecorderPath> recorder;
  if (options.recorder) recorder.emplace(allocation);

  Signals signals;
  // Ranks outlive their launcher, and must stay in view.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sys::Children children;
  Fleet fleet(allocation, fleet_timing(options.rules, allocation.hosts.size()), children);
  Reporter reporter(options, archive);
  const Setting setting{options, allocation, id, recorder ? recorder->path() : "", signals, children, fleet, reporter};
  return Attempt(setting, options.command).run().status;
}

}  // namespace hangdog::supervisor
