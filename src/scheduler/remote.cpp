#include "scheduler/remote.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::scheduler {
namespace {

// srun takes some ninety variables as options, and those meant for the job's own steps break ours.
bool would_steer_srun(const std::string& name) {
  return model::starts_with_any(name, {"SLURM_", "SRUN_", "SLURMD_"}) &&
         !model::starts_with_any(name,
                                 {"SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTER", "SLURM_WORKING_CLUSTER", "SLURM_SACK"});
}

}  // namespace

bool launches_many(const Allocation& allocation) { return allocation.kind == Kind::slurm; }
bool passes_input(const Allocation& allocation) { return allocation.kind == Kind::ssh || allocation.kind == Kind::lsf; }

sys::Launch remote_launch(const Allocation& allocation, const std::vector<std::string>& hosts,
                          const std::vector<std::string>& command) {
  sys::Launch launch{{}, sys::own_environment()};
  launch.environment->emplace("HANGDOG_HELPER", "1");
  launch.before_exec = [] { prctl(PR_SET_PDEATHSIG, SIGTERM); };
  const std::string count = std::to_string(hosts.size());
  switch (allocation.kind) {
    case Kind::slurm:
      std::erase_if(*launch.environment, [](const auto& variable) { return would_steer_srun(variable.first); });
      launch.command = {"srun",
                        "--jobid=" + allocation.job_id,
                        "--overlap",
                        "--nodes=" + count,
                        "--ntasks=" + count,
                        "--nodelist=" + model::compress_hosts(hosts),
                        "--ntasks-per-node=1",
                        "--cpus-per-task=1",
                        "--mem=0",
                        "--cpu-bind=none",
                        "--mpi=none",
                        "--no-kill",
                        "--kill-on-bad-exit=0",
                        "--wait=0",
                        "--input=none",
                        "--export=ALL",
                        "--job-name=hangdog"};
      break;
    case Kind::pbs: {
      const auto slot = std::find(allocation.slots.begin(), allocation.slots.end(), hosts[0]);
      launch.command = {"pbsdsh", "-n",
                        std::to_string(slot == allocation.slots.end() ? 0 : slot - allocation.slots.begin()), "--"};
      break;
    }
    case Kind::lsf:
      launch.command = {"blaunch", "-no-shell", "-z", hosts[0]};
      break;
    case Kind::ssh:
      launch.command = {"ssh",
                        "-T",
                        "-x",
                        "-o",
                        "BatchMode=yes",
                        "-o",
                        "ControlPath=none",
                        "--",
                        hosts[0],
                        "exec " + model::shell_line(command)};
      return launch;
    case Kind::local:
      break;
  }
  launch.command.insert(launch.command.end(), command.begin(), command.end());
  return launch;
}

}  // namespace hangdog::scheduler
