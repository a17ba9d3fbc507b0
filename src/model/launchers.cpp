#include "model/launchers.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

const Launcher* launcher_with(Launcher::Names Launcher::*column, std::string_view name) {
  const auto found =
      std::ranges::find_if(launchers(), [&](const Launcher& row) { return is_among(name, row.*column); });
  return found == launchers().end() ? nullptr : &*found;
}

}  // namespace

// Where a process has the rank of several, the first counts.
std::span<const Launcher> launchers() {
  static const Launcher table[] = {
      // Slurm
      {.commands = {"srun"},
       .helpers = {"slurmstepd"},
       .rank = "SLURM_PROCID",
       .world_size = "SLURM_STEP_NUM_TASKS",
       .farm = Farm::steps,
       .daemon = "slurmstepd",
       .task_pid = "SLURM_TASK_PID",
       .job = "SLURM_JOB_ID",
       .step = "SLURM_STEP_ID",
       .port = "SLURM_SRUN_COMM_PORT",
       .own_variables = {"SLURM*", "SRUN_*"},
       .owns_them_all = true},
      // Open MPI, and the names that every MPI gives its launcher
      {.commands = {"mpirun", "mpiexec", "mpirun.*", "mpiexec.*", "orterun", "prterun"},
       .helpers = {"orted", "prted", "prte"},
       .relays = {"mpirun*", "mpiexec*"},
       .rank = "OMPI_COMM_WORLD_RANK",
       .world_size = "OMPI_COMM_WORLD_SIZE",
       .ranks_on_node = "OMPI_COMM_WORLD_LOCAL_SIZE",
       .world = {"OMPI_MCA_ess_base_jobid", "PMIX_NAMESPACE"},
       .own_variables = {"OMPI_COMM_*", "OMPI_MCA_orte_*", "OMPI_MCA_ess*", "OMPI_MCA_pmix*", "OMPI_ARGV*",
                         "OMPI_COMMAND*", "OMPI_FILE_*", "OMPI_APP_*", "OMPI_NUM_*", "OMPI_MCA_initial_wdir", "PRTE_*"},
       .owns_them_all = true},
      // MVAPICH
      {.commands = {"mpirun_rsh"},
       .helpers = {"mpispawn"},
       .rank = "MV2_COMM_WORLD_RANK",
       .world_size = "MV2_COMM_WORLD_SIZE",
       .ranks_on_node = "MV2_COMM_WORLD_LOCAL_SIZE",
       .world = {"MPIRUN_ID"},
       .own_variables = {"MV2_COMM_WORLD_*", "MPISPAWN_*", "MPIRUN_*"}},
      // Hydra, of MPICH and Intel MPI
      {.helpers = {"hydra_pmi_proxy", "hydra_bstrap_proxy", "pmi_proxy"},
       .rank = "PMI_RANK",
       .world_size = "PMI_SIZE",
       .ranks_on_node = "MPI_LOCALNRANKS",
       .world = {"I_MPI_HYDRA_UUID"},
       .own_variables = {"I_MPI_HYDRA_UUID", "I_MPI_PIN_*", "HYDRA_*", "HYDI_*", "MPI_LOCAL*",
                         "MPIR_CVAR_CH3_INTERFACE*"}},
      // The interface between most MPIs and their launchers
      {.own_variables = {"PMI*"}, .owns_them_all = true},
      // Cray's PALS and ALPS
      {.commands = {"aprun"},
       .helpers = {"palsd"},
       .rank = "PALS_RANKID",
       .world_size = "PMI_SIZE",
       .ranks_on_node = "PALS_LOCAL_SIZE",
       .world = {"PALS_APID"},
       .own_variables = {"PALS_*"}},
      // PBS and LSF
      {.commands = {"pbsdsh", "blaunch", "jsrun"}},
      {.relays = {"ssh", "rsh"}, .own_variables = {"SSH_*", "XDG_SESSION*"}, .owns_them_all = true},
      // TACC's ibrun, and its Launcher
      {.helpers = {"ibrun"}},
      {.helpers = {"paramrun", "init_launcher", "tskserver"},
       .farm = Farm::launcher,
       .task_number = "LAUNCHER_JID",
       .task_owner = "LAUNCHER_JOB_FILE",
       .own_variables = {"LAUNCHER_*"}},
      // GNU parallel
      {.farm = Farm::parallel,
       .task_number = "PARALLEL_SEQ",
       .task_owner = "PARALLEL_PID",
       .own_variables = {"PARALLEL_*"}},
      // PyTorch's, and those that set the same variables
      {.wrappers = {"torchrun", "torch.distributed.run", "torch.distributed.launch", "deepspeed",
                    "deepspeed.launcher.launch"},
       .starts_torch_ranks = true,
       .rank = "RANK",
       .world_size = "WORLD_SIZE",
       .ranks_on_node = "LOCAL_WORLD_SIZE",
       .store_port = "MASTER_PORT",
       .own_variables = {"RANK", "LOCAL_RANK", "ROLE_RANK", "GROUP_RANK", "TORCHELASTIC_ERROR_FILE"}},
      {.wrappers = {"accelerate"}, .wraps_with = "launch", .starts_torch_ranks = true},
      // Apptainer and Singularity: what waits for a container's command, and what serves its image
      {.runtimes = {"container-runtime", "appinit", "sinit"},
       .servers = {"squashfuse", "squashfuse_ll", "fuse-overlayfs", "fuse2fs"},
       .wrappers = {"apptainer", "singularity"}},
      {.wrappers = {"make", "gmake"}, .farm = Farm::make, .workflows = {"make", "gmake"}},
      {.farm = Farm::snakemake, .workflows = {"snakemake"}},
      {.wrappers = {"conda", "mamba", "micromamba", "pixi", "uv"}, .wraps_with = "run"},
      {.helpers = {"hangdog"}, .own_variables = {"HANGDOG_*"}, .owns_them_all = true},
  };
  return table;
}

const Launcher& launcher_of(Farm farm) { return *std::ranges::find(launchers(), farm, &Launcher::farm); }

bool is_launcher(std::string_view name) {
  return launcher_with(&Launcher::commands, name) != nullptr || launcher_with(&Launcher::helpers, name) != nullptr ||
         only_serves(name) || runs_a_container(name);
}

bool runs_a_container(std::string_view name) { return launcher_with(&Launcher::runtimes, name) != nullptr; }

bool only_serves(std::string_view name) { return launcher_with(&Launcher::servers, name) != nullptr; }

bool starts_remotely(std::string_view name) {
  return launcher_with(&Launcher::commands, name) != nullptr || launcher_with(&Launcher::relays, name) != nullptr;
}

Farm workflow_of(std::string_view name) {
  const Launcher* launcher = launcher_with(&Launcher::workflows, name);
  return launcher == nullptr ? Farm::none : launcher->farm;
}

bool only_runs_a_command(std::string_view name, const std::vector<std::string>& command) {
  const Launcher* launcher = launcher_with(&Launcher::wrappers, name);
  return launcher != nullptr && (launcher->wraps_with.empty() || std::ranges::count(command, launcher->wraps_with) > 0);
}

bool starts_torch_ranks(std::string_view name, const std::vector<std::string>& command) {
  return only_runs_a_command(name, command) && launcher_with(&Launcher::wrappers, name)->starts_torch_ranks;
}

const Launcher& torchrun() { return *std::ranges::find_if(launchers(), &Launcher::starts_torch_ranks); }

TorchrunOptions read_torchrun_options(const std::vector<std::string>& command) {
  const auto option = [&](std::string_view name, const char* otherwise) -> std::string {
    for (auto word = command.begin(); word != command.end(); ++word) {
      const size_t equals = word->find('=');
      std::string given = word->substr(0, equals);
      std::ranges::replace(given, '_', '-');
      if (given != name) continue;
      return equals != std::string::npos ? word->substr(equals + 1) : word + 1 == command.end() ? "" : word[1];
    }
    return otherwise;
  };
  const std::string endpoint = option("--rdzv-endpoint", "");
  return {to_number<int32_t>(split(option("--nnodes", ""), ':')[0]),
          endpoint.empty() ? option("--master-addr", "127.0.0.1") + ":" + option("--master-port", "29500") : endpoint};
}

bool starts_steps(std::string_view name) { return is_among(name, launcher_of(Farm::steps).commands); }

bool says_that_a_step_waits(std::string_view line) { return contains(line, "step creation"); }

const Launcher* launcher_that_sets(std::string_view variable) {
  return launcher_with(&Launcher::own_variables, variable);
}

std::vector<std::string_view> identity_variables() {
  std::vector<std::string_view> names;
  for (const Launcher& row : launchers())
    names.insert(names.end(), {row.rank, row.task_number, row.task_owner, row.step});
  std::erase(names, "");
  return names;
}

}  // namespace hangdog::model
