// Slurm. The files beside this one have its longer tasks.
#include <fmt/core.h>

#include <algorithm>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "scheduler/slurm/job_record.hpp"
#include "scheduler/slurm/queue.hpp"
#include "scheduler/slurm/resubmit.hpp"
#include "scheduler/slurm/steps.hpp"

namespace hangdog::scheduler {
namespace {

// Neither the start of a job nor its watching may wait for a busy controller.
constexpr model::Seconds passing_question_limit{2};

// srun takes some ninety variables as options, and those meant for the job's own steps break ours.
bool would_steer_srun(const std::string& name) {
  return model::starts_with_any(name, {"SLURM_", "SRUN_", "SLURMD_"}) &&
         !model::starts_with_any(name,
                                 {"SLURM_CONF", "SLURM_JWT", "SLURM_CLUSTER", "SLURM_WORKING_CLUSTER", "SLURM_SACK"});
}

// Reads "48(x2),24".
std::vector<int> counts_by_node(std::string_view text) {
  std::vector<int> counts;
  for (const auto item : model::split(text, ',')) {
    const size_t times = item.find("(x");
    const auto repeats = times == std::string_view::npos
                             ? 1
                             : model::to_number<uint16_t>(item.substr(times + 2, item.size() - times - 3)).value_or(1);
    counts.insert(counts.end(), repeats, model::to_number<int>(item.substr(0, times)).value_or(0));
  }
  return counts;
}

// Cuts a count for each node down to the first `nodes`, and returns their sum.
int keep_first_counts(std::string& text, size_t nodes) {
  std::vector<int> counts = counts_by_node(text);
  counts.resize(std::min(counts.size(), nodes));
  int sum = 0;
  text.clear();
  for (const int count : counts) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", count);
    sum += count;
  }
  return sum;
}

std::optional<int> own_release() {
  try {
    return release_in(answer_of({{"squeue", "--version"}}, passing_question_limit));
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

// A job that is not heterogeneous is one component, whose variables have no suffix.
void add_components(const Submission& submission, Allocation& allocation) {
  const auto components = model::to_number<int>(submission.value("SLURM_HET_SIZE"));
  for (int component = 0; component < components.value_or(1); ++component) {
    const std::string suffix = components ? fmt::format("_HET_GROUP_{}", component) : "";
    for (const int cores : counts_by_node(submission.value("SLURM_JOB_CPUS_PER_NODE" + suffix)))
      allocation.cores += cores;
    Names hosts = model::expand_hosts(submission.value("SLURM_JOB_NODELIST" + suffix)).value_or(Names());
    // Components may share a node.
    if (component > 0)
      std::erase_if(hosts, [&](const auto& host) { return std::ranges::count(allocation.hosts, host) > 0; });
    allocation.hosts.insert(allocation.hosts.end(), hosts.begin(), hosts.end());
    if (components) allocation.groups.push_back({std::move(hosts), component});
  }
}

bool has_gpus(const sys::Environment& variables) {
  return std::ranges::any_of(variables, [](const auto& variable) {
    return model::starts_with_any(variable.first, {"SLURM_GPUS", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"});
  });
}

std::string name_of_job(const std::string& id, const Submission& submission) {
  const std::string array = submission.value("SLURM_ARRAY_JOB_ID");
  const std::string task = submission.value("SLURM_ARRAY_TASK_ID");
  if (array.empty() || task.empty()) return id;
  // A plain job that a task of an array has submitted inherits that task's variables.
  try {
    return find_slurm_job(id, passing_question_limit).name;
  } catch (const std::runtime_error&) {
    return array + "_" + task;
  }
}

class Slurm : public Scheduler {
 public:
  Slurm()
      : Scheduler({.name = "Slurm",
                   .job_variable = "SLURM_JOB_ID",
                   .node_variable = "SLURMD_NODENAME",
                   .submit_folder_variable = "SLURM_SUBMIT_DIR",
                   .cancel_program = "scancel",
                   .launches_many = true,
                   .avoids_nodes = true}) {}

  std::optional<Allocation> find_allocation(const Submission& submission) const override {
    Allocation allocation = allocation_of({});
    allocation.job_id = submission.value(traits.job_variable);
    if (allocation.job_id.empty()) return std::nullopt;
    allocation.job_name = name_of_job(allocation.job_id, submission);
    if (std::string node = submission.value(traits.node_variable); !node.empty()) allocation.own_host = std::move(node);
    add_components(submission, allocation);
    // Started once for each task of a step, each of us keeps to its own process. A step's shell is its only task at
    // work.
    const bool is_a_shell = !submission.value("SLURM_PTY_PORT").empty();
    if (model::to_number<int>(submission.value("SLURM_STEP_NUM_TASKS")) > 1 && !is_a_shell) allocation.hosts.clear();
    if (allocation.other_hosts().empty() || !has_gpus(submission.variables)) return allocation;
    if (auto groups = groups_of(allocation.job_id, passing_question_limit); !groups.empty()) {
      allocation.groups = std::move(groups);
      return allocation;
    }
    // Agents that ask for no GPU are sure to start.
    if (allocation.groups.empty()) allocation.groups = {{allocation.hosts}};
    for (NodeGroup& group : allocation.groups) group.gpus = 0;
    return allocation;
  }

  std::vector<NodeGroup> groups_of(const std::string& job_id, model::Seconds limit) const override {
    try {
      return groups_in(answer_of({{"scontrol", "--details", "show", "job", job_id}}, limit), job_id);
    } catch (const std::runtime_error&) {
      return {};
    }
  }

  void pass_on(const sys::Environment& added, const Allocation& allocation, const Names& command,
               sys::Environment& variables) const override {
    Scheduler::pass_on(added, allocation, command, variables);
    export_to_steps(added, variables);
  }

  // The components of a heterogeneous job have ids of their own, and are one job.
  bool names_a_job(std::string_view variable) const override {
    return variable == traits.job_variable || variable.starts_with("SLURM_JOB_ID_HET_GROUP_");
  }

  std::string way_onto(const Allocation& allocation, const std::string& host) const override {
    const NodeGroup& group = allocation.group_of(host);
    return fmt::format("srun --jobid={} --overlap -N1 -n1 -w {}{}{}", allocation.job_id, host,
                       group.component ? fmt::format(" --het-group={}", *group.component) : "",
                       group.gpus ? " --gres=none" : "");
  }

  std::optional<model::Seconds> time_left(const Allocation& allocation) const override {
    try {
      return find_slurm_job(allocation.job_name, passing_question_limit).time_left;
    } catch (const std::runtime_error&) {
      const auto end = model::to_number<double>(sys::variable("SLURM_JOB_END_TIME").value_or(""));
      return end ? std::optional(model::Seconds(*end - sys::wall_clock())) : std::nullopt;
    }
  }

  Names output_files(const Allocation& allocation) const override { return slurm_output_files(allocation); }

  void mark_job(const Allocation& allocation, const std::string& mark) const override {
    mark_slurm_job(allocation, mark);
  }

  sys::Launch cancellation(const Allocation& allocation) const override {
    return unsteered(Scheduler::cancellation(allocation).command, "SCANCEL_");
  }

  LauncherOption keep_to(const Allocation& allocation, const Names& hosts, bool after_a_failure,
                         sys::Environment& variables) const override {
    const auto rewrite = [&](std::initializer_list<const char*> names, const std::string& value) {
      for (const char* name : names) {
        if (variables.contains(name)) variables[name] = value;
      }
    };
    rewrite({"SLURM_NODELIST", "SLURM_JOB_NODELIST"}, model::compress_hosts(hosts));
    rewrite({"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, std::to_string(hosts.size()));
    keep_first_counts(variables["SLURM_JOB_CPUS_PER_NODE"], hosts.size());
    rewrite({"SLURM_NTASKS", "SLURM_NPROCS"},
            std::to_string(keep_first_counts(variables["SLURM_TASKS_PER_NODE"], hosts.size())));
    // `--gpus=N` is of the whole job, and may begin with a type.
    if (const auto asked = variables.find("SLURM_GPUS"); asked != variables.end()) {
      int gpus = 0;
      for (const std::string& host : hosts) gpus += allocation.group_of(host).gpus.value_or(0);
      if (gpus > 0) asked->second.replace(asked->second.rfind(':') + 1, std::string::npos, std::to_string(gpus));
    }
    // A step on a dead node stays listed, and a new one would wait for it.
    if (after_a_failure) variables["SLURM_OVERLAP"] = "1";

    Names unused = allocation.hosts;
    std::erase_if(unused, [&](const auto& host) { return std::ranges::count(hosts, host) > 0; });
    // srun has no variable for this.
    return {"srun", "--exclude=" + model::compress_hosts(unused)};
  }

  std::string resubmit(const Allocation& allocation, const Names& bad, const sys::Environment& extra) const override {
    return resubmit_slurm_job(allocation, bad, extra);
  }

  QueuedJob find_job(const std::string& name, model::Seconds limit) const override {
    return find_slurm_job(name, limit);
  }

  std::vector<QueuedJob> running_jobs(std::optional<unsigned> user, model::Seconds limit) const override {
    return running_slurm_jobs(user, limit);
  }

  std::vector<QueuedJob> jobs_named(const std::string& name, model::Seconds limit) const override {
    return slurm_jobs_named(name, limit);
  }

  bool is_found_by(std::string_view variable) const override { return variable.starts_with("SLURM_CONF"); }

 private:
  void wrap_launch(const Allocation& allocation, const Names& hosts, sys::Launch& launch) const override {
    static const std::optional<int> release = own_release();
    std::erase_if(*launch.environment, [](const auto& variable) { return would_steer_srun(variable.first); });
    // As a variable, since the first releases of 20.11 have no such option.
    launch.environment->emplace("SLURM_EXACT", "1");
    const Names step = helper_step(allocation, hosts, release);
    launch.command.insert(launch.command.begin(), step.begin(), step.end());
  }
};

}  // namespace

const Scheduler& slurm() {
  static const Slurm scheduler;
  return scheduler;
}

}  // namespace hangdog::scheduler
