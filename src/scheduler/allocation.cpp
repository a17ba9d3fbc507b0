#include "scheduler/allocation.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "scheduler/hosts.hpp"
#include "scheduler/slurm.hpp"
#include "sys/network.hpp"

namespace hangdog::scheduler {
namespace {

using Names = std::vector<std::string>;

std::string value_of(const sys::Environment& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

bool is_this_host(const std::string& host, const std::string& own) {
  static const auto interfaces = sys::network_interfaces();
  return host == "localhost" || host.substr(0, host.find('.')) == own ||
         std::any_of(interfaces.begin(), interfaces.end(),
                     [&](const auto& interface) { return interface.address == host; });
}

void set_hosts(Allocation& allocation, const Names& hosts) {
  std::set<std::string> seen;
  for (const auto& name : hosts) {
    // ssh would take that for an option.
    if (name.empty() || name.starts_with("-")) continue;
    const std::string& host = is_this_host(name, allocation.own_host) ? allocation.own_host : name;
    if (seen.insert(host).second) allocation.hosts.push_back(host);
  }
}

std::string name_of_job(const Allocation& allocation, const sys::Environment& variables) {
  const std::string array = value_of(variables, "SLURM_ARRAY_JOB_ID");
  const std::string task = value_of(variables, allocation.kind == Kind::lsf ? "LSB_JOBINDEX" : "SLURM_ARRAY_TASK_ID");
  if (allocation.kind == Kind::lsf && !task.empty() && task != "0") return allocation.job_id + "[" + task + "]";
  if (allocation.kind != Kind::slurm || array.empty() || task.empty()) return allocation.job_id;
  // A plain job that a task of an array has submitted inherits that task's variables.
  try {
    return find_slurm_job(allocation.job_id, model::Seconds(2)).name;
  } catch (const std::runtime_error&) {
    return array + "_" + task;
  }
}

}  // namespace

Names Allocation::other_hosts() const {
  Names others = hosts;
  std::erase(others, own_host);
  return others;
}

std::string Allocation::scheduler_name() const {
  return kind == Kind::slurm ? "Slurm" : kind == Kind::pbs ? "PBS" : kind == Kind::lsf ? "LSF" : "";
}

Allocation find_allocation(const sys::Environment& variables, const std::string& hosts, const Names& command) {
  const auto value = [&](const char* name) { return value_of(variables, name); };
  Allocation allocation{.own_host = sys::host_name()};
  if (!hosts.empty()) {
    allocation.kind = Kind::ssh;
    set_hosts(allocation, hosts_of_option(hosts));
  } else if (!value("SLURM_JOB_ID").empty()) {
    allocation = {Kind::slurm, value("SLURM_JOB_ID"),
                  value("SLURMD_NODENAME").empty() ? allocation.own_host : value("SLURMD_NODENAME")};
    for (const int cores : counts_by_node(value("SLURM_JOB_CPUS_PER_NODE"))) allocation.cores += cores;
    // Started once for each task of a step, each of us keeps to its own process.
    const bool one_of_many = model::to_number<int>(value("SLURM_STEP_NUM_TASKS")) > 1;
    if (!one_of_many) allocation.hosts = model::expand_hosts(value("SLURM_JOB_NODELIST")).value_or(Names{});
  } else if (!value("PBS_JOBID").empty()) {
    allocation.kind = Kind::pbs;
    allocation.job_id = value("PBS_JOBID");
    allocation.slots = hosts_of_file(value("PBS_NODEFILE"));
    allocation.cores = static_cast<int>(allocation.slots.size());
    set_hosts(allocation, allocation.slots);
  } else if (!value("LSB_JOBID").empty()) {
    allocation.kind = Kind::lsf;
    allocation.job_id = value("LSB_JOBID");
    // "n1 48 n2 48"
    const std::string list = value("LSB_MCPU_HOSTS");
    const auto words = model::words(list);
    Names names;
    for (size_t at = 0; at + 1 < words.size(); at += 2) {
      names.emplace_back(words[at]);
      allocation.cores += model::to_number<int>(words[at + 1]).value_or(0);
    }
    set_hosts(allocation, names);
  } else {
    set_hosts(allocation, hosts_of_command(command));
    if (!allocation.other_hosts().empty()) allocation.kind = Kind::ssh;
  }
  allocation.job_name = name_of_job(allocation, variables);
  if (allocation.hosts.empty()) allocation.hosts = {allocation.own_host};
  return allocation;
}

std::optional<model::Seconds> time_left(const Allocation& allocation) {
  if (allocation.kind != Kind::slurm) return std::nullopt;
  try {
    return find_slurm_job(allocation.job_name, model::Seconds(2)).time_left;
  } catch (const std::runtime_error&) {
    const auto end = model::to_number<double>(sys::variable("SLURM_JOB_END_TIME").value_or(""));
    return end ? std::optional(model::Seconds(*end - sys::wall_clock())) : std::nullopt;
  }
}

}  // namespace hangdog::scheduler
