#include "agent/identify.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/xargs.hpp"
#include "model/runtimes.hpp"
#include "model/text.hpp"

namespace hangdog::agent {
namespace {

using model::Farm;
using Command = std::vector<std::string>;

std::string command_line(const Command& command) {
  return command.size() == 3 && model::is_shell(command[0]) && command[1] == "-c" ? command[2]
                                                                                  : model::shell_line(command);
}

class Identifier {
 public:
  Identifier(const Newcomer& process, const link::Watch& watch, const std::string& host)
      : process_(process), watch_(watch), host_(host) {}

  Identified run() {
    const std::string program = program_name(process_.name, process_.command);
    model::Identity& identity = result_.identity;
    identity = process_.parent.identity.value_or(model::Identity{});
    identity.launcher = model::is_launcher(program) || is_parallel_xargs(process_.name, process_.command) ||
                        (program == "parallel" && !process_.command.empty() &&
                         model::base_name(process_.command[0]).starts_with("perl")) ||
                        (program == "launcher" && process_.variables.contains("LAUNCHER_JOB_FILE"));
    if (identity.part.task.empty() && identity.rank < 0) find_task(program);
    if (!identity.launcher) find_rank();
    return result_;
  }

 private:
  std::string value(std::string_view name) const {
    const auto found = process_.variables.find(name);
    return found == process_.variables.end() ? "" : found->second;
  }

  std::optional<int32_t> number(std::string_view name) const { return model::to_number<int32_t>(value(name)); }

  // Whether they were set within the job, and not by whatever started hangdog.
  bool set_within(std::initializer_list<const char*> names) const {
    return std::any_of(names.begin(), names.end(), [&](const char* name) {
      const auto outside = watch_.inherited.find(name);
      return !value(name).empty() && (outside == watch_.inherited.end() || outside->second != value(name));
    });
  }

  // MPI's own daemons are started as a step too, and their children inherit its variables.
  bool is_slurm_task() const {
    return process_.parent.name == "slurmstepd" && !result_.identity.launcher && number("SLURM_STEP_ID") >= 0 &&
           set_within({"SLURM_STEP_ID"});
  }

  void begin_task(Farm farm, const std::string& key, int32_t number, std::string command) {
    result_.identity.part.task = key;
    result_.task = model::Task{farm, number, std::move(command)};
  }

  void find_task(const std::string& program) {
    const Relative& parent = process_.parent;
    const std::string line = command_line(process_.command);
    const std::string own_key = fmt::format("{}:{}", host_, process_.pid);
    if (model::is_one_of(program, {"paramrun", "init_launcher", "launcher", "tskserver"})) return;
    if (set_within({"LAUNCHER_JID"})) {
      begin_task(Farm::launcher, fmt::format("launcher:{}:{}", value("LAUNCHER_JID"), value("LAUNCHER_JOB_FILE")),
                 number("LAUNCHER_JID").value_or(0), value("CMD").empty() ? line : value("CMD"));
      result_.task->list = value("LAUNCHER_JOB_FILE");
      result_.task->in_order = !model::is_one_of(value("LAUNCHER_SCHED"), {"interleaved", "block"});
    } else if (set_within({"PARALLEL_SEQ", "PARALLEL_PID"}) && number("PARALLEL_SEQ")) {
      begin_task(Farm::parallel, fmt::format("parallel:{}:{}", value("PARALLEL_PID"), value("PARALLEL_SEQ")),
                 number("PARALLEL_SEQ").value_or(0), line);
    } else if (find_pylauncher_task(process_.command) || find_pylauncher_task(parent.command)) {
      return;
    } else if (parent.identity && is_parallel_xargs(parent.name, parent.command)) {
      begin_task(Farm::xargs, "xargs:" + own_key, 0, line);
    } else if (watch_.children_are_tasks && parent.pid == watch_.root && host_ == watch_.root_host) {
      begin_task(Farm::declared, "child:" + own_key, 0, line);
    } else if (!watch_.children_are_tasks && is_slurm_task() && number("SLURM_STEP_NUM_TASKS") == 1) {
      begin_task(Farm::steps, "step:" + value("SLURM_STEP_ID"), number("SLURM_STEP_ID").value_or(0) + 1, line);
      result_.task->srun_port = model::to_number<uint16_t>(value("SLURM_SRUN_COMM_PORT")).value_or(0);
    }
  }

  // PyLauncher writes each task into a script, pylauncher_tmp<job>/exec<id>, and counts from 0.
  bool find_pylauncher_task(const Command& command) {
    for (const auto& word : command) {
      const std::string_view name = model::base_name(word);
      const auto id = name.starts_with("exec") ? model::to_number<int32_t>(name.substr(4)) : std::nullopt;
      if (!id || !model::contains(word, "pylauncher_tmp")) continue;
      begin_task(Farm::pylauncher, "pylauncher:" + word, *id + 1, model::shell_quoted(word));
      return true;
    }
    return false;
  }

  // Hydra gives its ranks no name for their world, but its proxies on all nodes dial the same port.
  std::string hydra_world() const {
    const Command& proxy = process_.parent.command;
    std::string key;
    for (size_t at = 0; at + 1 < proxy.size(); ++at) {
      if (model::is_one_of(proxy[at], {"--control-port", "--upstream-port", "--pgid"})) key += ":" + proxy[at + 1];
    }
    return key.empty() ? "" : "hydra" + key;
  }

  void find_rank() {
    struct Scheme {
      const char* rank;
      const char* size;
      const char* on_node;
    };
    static constexpr Scheme schemes[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
        {"PALS_RANKID", "PMI_SIZE", "PALS_LOCAL_SIZE"},
    };
    model::Identity& identity = result_.identity;
    if (identity.rank >= 0 && !process_.parent.identity->launcher) return;
    if (is_slurm_task()) {
      if (number("SLURM_STEP_NUM_TASKS") <= 1) return;
      identity.rank = number("SLURM_PROCID").value_or(-1);
      identity.world_size = number("SLURM_STEP_NUM_TASKS").value_or(0);
      identity.part.world = fmt::format("step:{}.{}", value("SLURM_JOB_ID"), value("SLURM_STEP_ID"));
      return;
    }
    for (const Scheme& scheme : schemes) {
      if (number(scheme.rank) < 0) continue;
      identity.rank = number(scheme.rank).value_or(-1);
      identity.world_size = number(scheme.size).value_or(0);
      identity.ranks_on_node = set_within({scheme.rank}) ? number(scheme.on_node).value_or(0) : 0;
      for (const std::string& key : {hydra_world(), value("OMPI_MCA_ess_base_jobid"), value("PMIX_NAMESPACE"),
                                     value("PALS_APID"), fmt::format("{}:{}", host_, process_.parent.pid)}) {
        identity.part.world = key;
        if (!key.empty()) return;
      }
    }
  }

  const Newcomer& process_;
  const link::Watch& watch_;
  const std::string& host_;
  Identified result_;
};

}  // namespace

std::string program_name(const std::string& name, const Command& command) {
  if (command.empty()) return name;
  const std::string_view first = model::base_name(command[0]);
  if (!model::is_shell(first) && !model::starts_with_any(first, {"python", "perl"})) {
    // The kernel keeps 15 letters of the name.
    return std::string(first.starts_with(name) ? first : name);
  }
  for (size_t at = 1; at < command.size() && command[at] != "-c"; ++at) {
    if (!command[at].starts_with("-")) return std::string(model::base_name(command[at]));
  }
  return name;
}

Identified identify(const Newcomer& process, const link::Watch& watch, const std::string& host) {
  return Identifier(process, watch, host).run();
}

}  // namespace hangdog::agent
