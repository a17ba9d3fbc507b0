#include "scheduler/scheduler.hpp"

#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "model/text.hpp"
#include "scheduler/open_mpi.hpp"
#include "sys/file.hpp"
#include "sys/network.hpp"

namespace hangdog::scheduler {
namespace {

std::vector<const Scheduler*> all_schedulers() {
  return {
#define HANGDOG_SCHEDULER(name) &name(),
#include "scheduler/schedulers.def"
#undef HANGDOG_SCHEDULER
  };
}

std::vector<std::string_view> of_all(std::string_view Scheduler::Traits::*trait) {
  std::vector<std::string_view> names;
  for (const Scheduler* scheduler : all_schedulers()) {
    if (!(scheduler->traits.*trait).empty()) names.push_back(scheduler->traits.*trait);
  }
  return names;
}

bool is_this_host(const std::string& host, const std::string& own) {
  static const auto interfaces = sys::network_interfaces();
  return host == "localhost" || host.substr(0, host.find('.')) == own ||
         std::ranges::any_of(interfaces, [&](const auto& interface) { return interface.address == host; });
}

[[noreturn]] void cannot(std::string_view what) {
  throw std::runtime_error(fmt::format("hangdog cannot {} here", what));
}

}  // namespace

Names Allocation::other_hosts() const {
  Names others = hosts;
  std::erase(others, own_host);
  return others;
}

int Allocation::gpus() const {
  int count = 0;
  for (const NodeGroup& group : groups) count += group.gpus.value_or(0) * static_cast<int>(group.hosts.size());
  return count;
}

const NodeGroup& Allocation::group_of(const std::string& host) const {
  static const NodeGroup none;
  const auto found =
      std::ranges::find_if(groups, [&](const NodeGroup& group) { return std::ranges::count(group.hosts, host) > 0; });
  return found == groups.end() ? none : *found;
}

std::string Submission::value(std::string_view variable) const {
  const auto found = variables.find(std::string(variable));
  return found == variables.end() ? "" : found->second;
}

Allocation Scheduler::allocation_of(const Names& hosts) const {
  Allocation allocation{.scheduler = this, .own_host = sys::host_name()};
  std::set<std::string> seen;
  for (const auto& name : hosts) {
    // ssh would take that for an option.
    if (name.empty() || name.starts_with("-")) continue;
    const std::string& host = is_this_host(name, allocation.own_host) ? allocation.own_host : name;
    if (seen.insert(host).second) allocation.hosts.push_back(host);
  }
  return allocation;
}

void Scheduler::pass_on(const sys::Environment& added, const Allocation& allocation, const Names& command,
                        sys::Environment& variables) const {
  if (allocation.other_hosts().empty()) return;
  mark_ranks_of_open_mpi(variables);
  if (traits.name.empty() || has_open_mpi_use_ssh(command, variables)) carry_over_ssh(added, variables);
}

sys::Launch Scheduler::launch_on(const Allocation& allocation, const Names& hosts, const Names& command) const {
  sys::Launch launch{command, sys::own_environment()};
  launch.environment->emplace("HANGDOG_HELPER", "1");
  launch.before_exec = [] { prctl(PR_SET_PDEATHSIG, SIGTERM); };
  wrap_launch(allocation, hosts, launch);
  return launch;
}

// Most schedulers keep the output in a spool file, which the first of the job's processes has open.
Names Scheduler::output_files(const Allocation& allocation) const {
  Names files;
  if (allocation.job_id.empty()) return files;
  for (const int pid : sys::own_ancestors()) {
    const std::string variables = sys::read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
    if (!model::contains(variables, fmt::format("{}={}", traits.job_variable, allocation.job_id) + '\0')) continue;
    files.clear();
    for (const int fd : {1, 2}) files.push_back(sys::read_link(fmt::format("/proc/{}/fd/{}", pid, fd)).value_or(""));
  }
  return files;
}

sys::Launch Scheduler::cancellation(const Allocation& allocation) const {
  return {{std::string(traits.cancel_program), allocation.job_name}, sys::own_environment()};
}

LauncherOption Scheduler::keep_to(const Allocation& /*allocation*/, const Names& /*hosts*/, bool /*after_a_failure*/,
                                  sys::Environment& /*variables*/) const {
  cannot("keep a job off a node");
}

std::string Scheduler::resubmit(const Allocation& /*allocation*/, const Names& /*bad*/,
                                const sys::Environment& /*extra*/) const {
  cannot("submit a job");
}

QueuedJob Scheduler::find_job(const std::string& /*name*/, model::Seconds /*limit*/) const {
  cannot("find a job by its id");
}

Allocation find_allocation(const sys::Environment& variables, const std::string& hosts, const Names& command) {
  for (const Scheduler* scheduler : hosts.empty() ? all_schedulers() : std::vector{&ssh()}) {
    auto allocation = scheduler->find_allocation({variables, hosts, command});
    if (!allocation) continue;
    if (allocation->job_name.empty()) allocation->job_name = allocation->job_id;
    if (allocation->hosts.empty()) allocation->hosts = {allocation->own_host};
    return std::move(*allocation);
  }
  cannot("tell the job's nodes");
}

std::string_view job_id_variable(std::string_view variable) {
  static const auto schedulers = all_schedulers();
  const auto owner = std::ranges::find_if(schedulers, [&](const Scheduler* one) { return one->names_a_job(variable); });
  return owner == schedulers.end() ? "" : (*owner)->traits.job_variable;
}

std::vector<std::string_view> job_id_variables() { return of_all(&Scheduler::Traits::job_variable); }

std::vector<std::string_view> submit_folder_variables() { return of_all(&Scheduler::Traits::submit_folder_variable); }

std::string own_node_name() {
  for (const Scheduler* scheduler : all_schedulers()) {
    if (const auto name = sys::variable(std::string(scheduler->traits.node_variable).c_str())) return *name;
  }
  return sys::host_name();
}

std::string answer_of(sys::Launch launch, model::Seconds limit) {
  const std::string program = launch.command[0];
  const auto answer = sys::capture(std::move(launch), limit);
  if (!answer) throw std::runtime_error(program + " does not answer");
  if (answer->status != 0)
    throw std::runtime_error(std::string(model::split(model::trim(answer->errors), '\n').back()));
  return answer->output;
}

}  // namespace hangdog::scheduler
