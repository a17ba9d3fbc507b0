#include "agent/launches.hpp"

#include <fmt/core.h>

#include "agent/gnu_parallel.hpp"
#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

using probe::value_of_variable;

// Such a variable holds a port, or begins with an address and a port.
void add_callers(const probe::Variables& variables, std::vector<std::string>& callers) {
  for (const model::Launcher& launcher : model::launchers()) {
    const std::string value = value_of_variable(variables, launcher.caller);
    const auto fields = model::words(value);
    if (fields.empty()) continue;
    std::string caller = fields.size() == 1 ? ":" + value : fmt::format("{}:{}", fields[0], fields[1]);
    if (std::ranges::find(callers, caller) == callers.end()) callers.push_back(std::move(caller));
  }
}

bool is_switched_on(const std::string& value) { return !model::is_one_of(value, {"", "0", "-1"}); }

// A command line can be written over, so only the executable tells.
bool is_a_script(const model::Process& launcher) {
  const std::string path = sys::read_link(probe::proc_path(launcher.pid, "exe")).value_or("");
  const std::string_view file = model::base_name(path);
  const std::string_view name = file.substr(0, file.rfind(" (deleted)"));
  if (model::runs_a_container(launcher.program)) return !name.starts_with("starter");
  return name != launcher.program && model::launcher_named(name) == nullptr;
}

void take_plan_of_parallel(const model::ParallelOptions& options, model::Launch& launch) {
  if (options.has_time_out) launch.time_out = "--timeout";
  launch.delay = options.delay;
  launch.unknown_option = options.unknown;
}

// With room for more nodes, it starts its ranks anew when one joins.
void read_plan_of_torchrun(const model::Process& process, const probe::Variables& variables, model::Launch& launch) {
  std::string nodes = model::read_torchrun_options(*process.command).nodes;
  if (nodes.empty()) nodes = value_of_variable(variables, "PET_NNODES");
  const auto range = model::split(nodes, ':');
  if (range.size() == 2 && range[0] != range[1]) launch.unknown_option = "--nnodes " + nodes;
}

void read_plan(const model::Launcher& launcher, const model::Process& process, const probe::Variables& variables,
               model::Launch& launch) {
  launch.time_out = model::option_among(launcher.time_out_options, launcher, *process.command);
  for (const std::string_view name : launcher.time_out_variables) {
    if (is_switched_on(value_of_variable(variables, name))) launch.time_out = name;
  }
}

}  // namespace

// srun's daemons call back to a port on which it listens. ssh's is called from the near end of its connection.
std::vector<std::string> Launches::addresses_of(const model::Process& launcher) {
  const bool is_relay = model::is_relay(launcher.program);
  const probe::Sockets& sockets = descriptors_->sockets();
  std::vector<std::string> addresses;
  for (const auto& descriptor : probe::open_descriptors(launcher.pid)) {
    const auto found = sockets.find(probe::socket_inode(descriptor.second).value_or(0));
    if (found == sockets.end() || !found->second.tcp || found->second.listening == is_relay) continue;
    addresses.push_back(fmt::format("{}:{}", is_relay ? found->second.local : "", found->second.local_port));
  }
  return addresses;
}

// A proxy of MPI's that came by ssh is not known as the job's, and gives its ranks the variables of another login.
std::vector<std::string> Launches::callers_above(model::Pid daemon) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = callers_above_.find(daemon); known != callers_above_.end()) return known->second;
  }
  std::vector<std::string> callers;
  for (model::Pid pid = daemon; pid > 1; pid = probe::read_stat(pid).value_or(probe::Stat{}).parent)
    add_callers(probe::read_variables(pid), callers);
  const std::lock_guard lock(mutex_);
  return callers_above_[daemon] = callers;
}

model::Shared<model::Launch> Launches::read(const model::Process& process, const probe::Variables& variables,
                                            const probe::MemoryMap& map, const model::ParallelOptions* of_parallel) {
  model::Launch launch;
  if (!descriptors_->is_member(process.parent)) {
    launch.callers = callers_above(process.parent);
    add_callers(variables, launch.callers);
  }
  const model::Launcher* launcher = model::launcher_named(process.program);
  if (launcher != nullptr) {
    read_plan(*launcher, process, variables, launch);
    if (!launcher->caller.empty()) launch.addresses = addresses_of(process);
    launch.maps_its_library = std::ranges::any_of(
        launcher->libraries, [&](std::string_view library) { return probe::maps_code_from(map, library); });
  }
  if (model::starts_torch_ranks(process.program, *process.command)) read_plan_of_torchrun(process, variables, launch);
  if (of_parallel != nullptr) take_plan_of_parallel(*of_parallel, launch);
  launch.is_a_script = (launcher != nullptr || process.identity.launcher) && is_a_script(process);
  launch.told_of_no_restart = value_of_variable(variables, model::torchrun().restarts) == "0";
  launch.marked_by_parent = is_marked_by(process.parent, variables);
  if (process.mpi && !process.mpi->time_out.empty()) launch.time_out = process.mpi->time_out;
  if (launch == model::Launch()) return {};
  return launch;
}

}  // namespace hangdog::agent
