#include "agent/launches.hpp"

#include <fmt/core.h>

#include "model/launchers.hpp"
#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

std::string value_of_variable(const probe::Variables& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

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

bool holds_a_time_out(const model::Launcher& launcher, const std::string& options) {
  return std::ranges::any_of(model::words(options), [&](std::string_view word) {
    return model::is_among(word.substr(0, word.find('=')), launcher.time_out_options);
  });
}

std::string time_out_of(const model::Launcher& launcher, const model::Process& process,
                        const probe::Variables& variables) {
  if (const auto option = model::option_among(launcher.time_out_options, launcher, *process.command); !option.empty())
    return std::string(option);
  for (const std::string_view name : launcher.time_out_variables) {
    if (!model::is_one_of(value_of_variable(variables, name), {"", "0", "-1"})) return std::string(name);
  }
  if (holds_a_time_out(launcher, value_of_variable(variables, launcher.options_variable)))
    return std::string(launcher.options_variable);
  for (const std::string_view file : launcher.options_files) {
    const std::string path =
        file.starts_with('~') ? value_of_variable(variables, "HOME").append(file.substr(1)) : std::string(file);
    if (holds_a_time_out(launcher, sys::read_file(path).value_or(""))) return std::string(file);
  }
  return "";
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

model::Shared<model::Launch> Launches::read(const model::Process& process, const probe::Variables& variables) {
  model::Launch launch;
  if (!descriptors_->is_member(process.parent)) {
    launch.callers = callers_above(process.parent);
    add_callers(variables, launch.callers);
  }
  if (const model::Launcher* launcher = model::launcher_named(process.program)) {
    launch.time_out = time_out_of(*launcher, process, variables);
    if (!launcher->caller.empty()) launch.addresses = addresses_of(process);
  }
  if (launch.callers.empty() && launch.addresses.empty() && launch.time_out.empty()) return {};
  return launch;
}

}  // namespace hangdog::agent
