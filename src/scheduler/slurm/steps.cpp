#include "scheduler/slurm/steps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "model/id_set.hpp"
#include "model/text.hpp"

namespace hangdog::scheduler {
namespace {

// Before it, --overlap shares no GPUs, and the job's steps wait for the CPUs that an overlapping one holds.
constexpr int first_release_that_overlaps = 2205;

// Reads "gpu:a100:2(IDX:0,3),gpu:v100:1(IDX:1),tmp:10G", and "gpu(IDX:0-1)" where the count is left out.
int gpus_in(std::string_view resources) {
  int count = 0;
  for (size_t at = 0; (at = resources.find("gpu", at)) != std::string_view::npos; at += 3) {
    if ((at > 0 && resources[at - 1] != ',') || !model::starts_with_any(resources.substr(at), {"gpu:", "gpu("}))
      continue;
    const std::string_view item = resources.substr(at, resources.find(')', at) - at);
    if (const size_t indices = item.find("(IDX:"); indices != std::string_view::npos)
      count += static_cast<int>(model::IdSet::parse(item.substr(indices + 5)).value_or(model::IdSet()).size());
  }
  return count;
}

// 22.05 refuses a count for each node that is above the job's least, and shares a total out unevenly.
std::string gpu_option(const Allocation& allocation, const NodeGroup& group, int gpus, size_t nodes) {
  if (gpus == 0) return "--gres=none";
  const bool others_have_fewer = std::ranges::any_of(allocation.groups, [&](const NodeGroup& other) {
    return other.component == group.component && other.gpus < gpus;
  });
  return others_have_fewer ? fmt::format("--gpus={}", gpus * nodes) : fmt::format("--gpus-per-node={}", gpus);
}

}  // namespace

std::vector<NodeGroup> groups_in(std::string_view description, std::string_view job_id) {
  std::vector<NodeGroup> groups;
  std::optional<int> component;
  Names hosts;
  bool is_of_the_job = false;
  for (const std::string_view word : model::words(description)) {
    if (word.starts_with("JobId=")) is_of_the_job = word.substr(6) == job_id;
    if (word.starts_with("HetJobId=")) is_of_the_job = word.substr(9) == job_id;
    if (!is_of_the_job) continue;
    if (word.starts_with("HetJobOffset=")) component = model::to_number<int>(word.substr(13));
    if (word.starts_with("Nodes=")) hosts = model::expand_hosts(word.substr(6)).value_or(Names());
    if (!word.starts_with("GRES=") || hosts.empty()) continue;
    const int gpus = gpus_in(word.substr(5));
    auto group =
        std::ranges::find_if(groups, [&](const auto& one) { return one.component == component && one.gpus == gpus; });
    if (group == groups.end()) group = groups.insert(group, {{}, component, gpus});
    group->hosts.insert(group->hosts.end(), hosts.begin(), hosts.end());
    hosts.clear();
  }
  return groups;
}

std::optional<int> release_in(std::string_view version) {
  const auto words = model::words(version);
  const auto numbers = model::split(words.size() < 2 ? "" : words[1], '.');
  if (numbers.size() < 2) return std::nullopt;
  const auto year = model::to_number<int>(numbers[0]);
  const auto month = model::to_number<int>(numbers[1]);
  return year && month ? std::optional(*year * 100 + *month) : std::nullopt;
}

Names helper_step(const Allocation& allocation, const Names& hosts, std::optional<int> release) {
  const NodeGroup& group = allocation.group_of(hosts[0]);
  const std::string count = std::to_string(hosts.size());
  Names command{"srun",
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
  if (group.component) command.push_back(fmt::format("--het-group={}", *group.component));
  if (release.value_or(first_release_that_overlaps) < first_release_that_overlaps) {
    // With SLURM_EXACT, such a step counts as holding no CPU.
    command.insert(command.end(), {"--overcommit", "--gres=none"});
    return command;
  }
  // A Slingshot network has room for few steps on a node. Other networks pass over this.
  command.emplace_back("--network=no_vni");
  // Else it would ask for what the job asked for: all its GPUs on fewer nodes, or one for its one task.
  if (group.gpus) command.push_back(gpu_option(allocation, group, *group.gpus, hosts.size()));
  return command;
}

void export_to_steps(const sys::Environment& added, sys::Environment& variables) {
  // srun exports these whatever its options say.
  variables["SLURM_HANGDOG_MARK"] = variables["HANGDOG_MARK"];
  // For a site's task prolog.
  if (!added.contains("LD_PRELOAD")) variables["SLURM_HANGDOG_NO_RECORDER"] = "1";
  for (const char* name : {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}) {
    const auto setting = variables.find(name);
    if (setting == variables.end() || setting->second.empty()) continue;
    const auto given = model::split(setting->second, ',');
    if (std::ranges::any_of(given, [](auto item) { return model::is_one_of(item, {"ALL", "all"}); })) continue;
    Names list;
    if (!model::is_one_of(setting->second, {"NONE", "none", "NIL", "nil"})) list.push_back(setting->second);
    for (const auto& addition : added) {
      const auto names_it = [&](std::string_view item) { return item.substr(0, item.find('=')) == addition.first; };
      if (std::ranges::none_of(given, names_it) && !model::contains(addition.second, ","))
        list.push_back(addition.first + "=" + addition.second);
    }
    setting->second = model::join(list, ",");
  }
}

}  // namespace hangdog::scheduler
