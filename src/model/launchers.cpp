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
       .ticks = true,
       .time_out_options = {"-t", "--time", "-W", "--wait", "--deadline"},
       .time_out_variables = {"SLURM_TIMELIMIT", "SLURM_WAIT"},
       .flags = {"-l", "-u", "-v", "-K", "-O", "-Q", "--label", "--unbuffered", "--verbose", "--exact", "--exclusive",
                 "--overlap", "--overcommit", "--kill-on-bad-exit", "--no-kill"},
       .caller = "SLURM_SRUN_COMM_PORT",
       .rank = "SLURM_PROCID",
       .world_size = "SLURM_STEP_NUM_TASKS",
       .farm = Farm::steps,
       .daemon = "slurmstepd",
       .task_pid = "SLURM_TASK_PID",
       .job = "SLURM_JOB_ID",
       .step = "SLURM_STEP_ID",
       .own_variables = {"SLURM*", "SRUN_*"},
       .owns_them_all = true},
      // Open MPI, and the names that every MPI gives its launcher
      {.commands = {"mpirun", "mpiexec", "mpirun.*", "mpiexec.*", "orterun", "prterun"},
       .helpers = {"orted", "prted", "prte"},
       .relays = {"mpirun*", "mpiexec*"},
       .libraries = {"/libopen-rte", "/libprrte", "/libpals"},
       .time_out_options = {"--timeout", "-timeout"},
       .time_out_variables = {"MPIEXEC_TIMEOUT", "I_MPI_JOB_TIMEOUT", "I_MPI_MPIEXEC_TIMEOUT", "PALS_TIMEOUT"},
       .flags = {"--oversubscribe", "--allow-run-as-root", "--use-hwthread-cpus"},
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
       .ticks = true,
       .time_out_options = {"-t", "--timeout", "--cpu-time-limit"},
       .time_out_variables = {"PALS_TIMEOUT"},
       .rank = "PALS_RANKID",
       .world_size = "PMI_SIZE",
       .ranks_on_node = "PALS_LOCAL_SIZE",
       .world = {"PALS_APID"},
       .own_variables = {"PALS_*"}},
      // PBS and LSF
      {.commands = {"pbsdsh", "blaunch", "jsrun"}, .ticks = true},
      // ssh's timers are for keep-alives and new keys
      {.relays = {"ssh", "rsh"},
       .ticks = true,
       .caller = "SSH_CONNECTION",
       .own_variables = {"SSH_*", "XDG_SESSION*"},
       .owns_them_all = true},
      // TACC's ibrun, and its Launcher
      {.helpers = {"ibrun"}},
      {.helpers = {"paramrun", "init_launcher", "tskserver"},
       .farm_commands = {"launcher"},
       .ticks = true,
       .farm = Farm::launcher,
       .task_number = "LAUNCHER_JID",
       .task_owner = "LAUNCHER_JOB_FILE",
       .own_variables = {"LAUNCHER_*"}},
      // GNU parallel, whose options gnu_parallel.cpp reads
      {.farm_commands = {"parallel"},
       .ticks = true,
       .farm = Farm::parallel,
       .task_number = "PARALLEL_SEQ",
       .task_owner = "PARALLEL_PID",
       .own_variables = {"PARALLEL_*"}},
      // PyTorch's, and those that set the same variables
      {.wrappers = {"torchrun", "torch.distributed.run", "torch.distributed.launch", "deepspeed",
                    "deepspeed.launcher.launch"},
       .starts_torch_ranks = true,
       .python_packages = {"torch", "deepspeed"},
       .ending_functions = {"_shutdown", "_stop_workers", "_close", "sigkill_handler"},
       .ticks = true,
       .time_out_variables = {"TORCHELASTIC_ENABLE_FILE_TIMER"},
       .restarts = "TORCHELASTIC_MAX_RESTARTS",
       .rank = "RANK",
       .world_size = "WORLD_SIZE",
       .ranks_on_node = "LOCAL_WORLD_SIZE",
       .store_port = "MASTER_PORT",
       .own_variables = {"RANK", "LOCAL_RANK", "ROLE_RANK", "GROUP_RANK", "TORCHELASTIC_ERROR_FILE"}},
      {.wrappers = {"accelerate"},
       .wraps_with = "launch",
       .starts_torch_ranks = true,
       .python_packages = {"accelerate", "torch"},
       .ticks = true},
      // Apptainer and Singularity: what waits for a container's command, and what serves its image
      {.runtimes = {"container-runtime", "appinit", "sinit"},
       .servers = {"squashfuse", "squashfuse_ll", "fuse-overlayfs", "fuse2fs"},
       .wrappers = {"apptainer", "singularity"},
       .ticks = true},
      {.wrappers = {"make", "gmake"}, .farm = Farm::make, .workflows = {"make", "gmake"}},
      {.farm = Farm::snakemake, .workflows = {"snakemake"}},
      {.wrappers = {"conda", "mamba", "micromamba", "uv"},
       .wraps_with = "run",
       .python_packages = {"conda", "mamba"},
       .ticks = true},
      {.wrappers = {"pixi"}, .wraps_with = "run", .has_a_shell = true},
      {.helpers = {"hangdog"}, .own_variables = {"HANGDOG_*"}, .owns_them_all = true},
  };
  return table;
}

const Launcher& launcher_of(Farm farm) { return *std::ranges::find(launchers(), farm, &Launcher::farm); }

const Launcher* launcher_named(std::string_view name) {
  for (const auto column : {&Launcher::commands, &Launcher::helpers, &Launcher::runtimes, &Launcher::servers,
                            &Launcher::relays, &Launcher::wrappers, &Launcher::farm_commands}) {
    if (const Launcher* launcher = launcher_with(column, name)) return launcher;
  }
  return nullptr;
}

bool is_relay(std::string_view name) {
  const Launcher* launcher = launcher_with(&Launcher::relays, name);
  return launcher != nullptr && launcher->commands.empty();
}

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
      // Its options may be shortened.
      if (given.size() < 4 || !name.starts_with(given)) continue;
      return equals != std::string::npos ? word->substr(equals + 1) : word + 1 == command.end() ? "" : word[1];
    }
    return otherwise;
  };
  const std::string endpoint = option("--rdzv-endpoint", "");
  const std::string nodes = option("--nnodes", "");
  return {to_number<int32_t>(split(nodes, ':')[0]),
          endpoint.empty() ? option("--master-addr", "127.0.0.1") + ":" + option("--master-port", "29500") : endpoint,
          nodes};
}

bool starts_steps(std::string_view name) { return is_among(name, launcher_of(Farm::steps).commands); }

bool says_that_a_step_waits(std::string_view line) { return contains(line, "step creation"); }

std::span<const std::string> arguments_of(const Launcher& launcher, std::span<const std::string> command) {
  const auto names_it = [&](const std::string& word) { return launcher_named(base_name(word)) == &launcher; };
  const auto name = std::ranges::find_if(command, names_it);
  return name == command.end() ? command : std::span(name + 1, command.end());
}

// Which options take a value is not known of all. Where in doubt a word is taken for a value, and the search goes on.
std::string option_among(const Launcher::Names& options, const Launcher& launcher,
                         const std::vector<std::string>& command) {
  const auto arguments = arguments_of(launcher, command);
  bool in_the_program = false;
  int values_to_come = 0;  // at most
  for (const std::string& word : arguments) {
    const bool is_option = word.starts_with('-');
    // After a colon come the options for another program.
    in_the_program = word != ":" && (in_the_program || !(is_option || values_to_come > 0));
    --values_to_come;
    if (in_the_program || !is_option) continue;
    std::string name = word.substr(0, word.find('='));
    const bool has_its_value = name.size() < word.size();
    // Short options may be bundled, as in `srun -lt 5`.
    while (name.size() > 2 && is_among(name.substr(0, 2), launcher.flags)) name.erase(1, 1);
    // A long option may be cut short.
    const auto begins_so = [&](std::string_view option) { return name.size() > 3 && option.starts_with(name); };
    if (is_among(name, options) || std::ranges::any_of(options, begins_so)) return name;
    if (name.size() > 2 && is_among(name.substr(0, 2), options)) return name.substr(0, 2);
    const bool is_short_with_a_number = name.size() > 2 && to_number<int64_t>(name.substr(2));
    const bool takes_none = has_its_value || is_short_with_a_number || is_among(name, launcher.flags);
    // As `--mca NAME VALUE` and `-genv NAME VALUE` do.
    const bool may_take_two = name.ends_with("mca") || name.ends_with("env");
    values_to_come = takes_none ? 0 : may_take_two ? 2 : 1;
  }
  return "";
}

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
