#include "scheduler/slurm/queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "sys/process.hpp"

namespace hangdog::scheduler {
namespace {

QueuedJob::State state_named(std::string_view name) {
  using enum QueuedJob::State;
  return name == "RUNNING" ? running : name == "PENDING" ? pending : name == "SUSPENDED" ? suspended : other;
}

std::vector<QueuedJob> ask_squeue(const std::vector<std::string>& selection, model::Seconds limit) {
  sys::Launch launch = unsteered({"squeue", "--noheader", "--format=%i|%A|%T|%U|%N|%C|%M|%L|%j"}, "SQUEUE_");
  launch.command.insert(launch.command.end(), selection.begin(), selection.end());

  std::optional<sys::Captured> answer;
  try {
    answer = sys::capture(launch, limit);
  } catch (const std::system_error&) {
    throw NoSuchJob("Slurm's squeue cannot be run here; for a process on this machine, use --pid");
  }
  if (!answer) throw std::runtime_error("Slurm does not answer");
  if (answer->status != 0 && !model::contains(answer->errors, "Invalid job id"))
    throw std::runtime_error(std::string(model::split(model::trim(answer->errors), '\n').back()));
  std::vector<QueuedJob> jobs;
  for (const auto line : model::split(answer->output, '\n')) {
    const auto field = model::split(line, '|');
    if (field.size() < 9) continue;
    jobs.push_back({std::string(field[0]), std::string(field[1]), state_named(field[2]), std::string(field[2]),
                    model::to_number<unsigned>(field[3]).value_or(0),
                    model::expand_hosts(field[4]).value_or(std::vector<std::string>{}),
                    model::to_number<int>(field[5]).value_or(0),
                    model::parse_duration(field[6]).value_or(model::Seconds(0)), model::parse_duration(field[7]),
                    std::string(line.substr(field[8].data() - line.data()))});
  }
  return jobs;
}

// The components of a heterogeneous job are named "4711+0", "4711+1".
std::string leader_of(const QueuedJob& component) { return component.name.substr(0, component.name.find('+')); }

QueuedJob as_one_job(const std::vector<QueuedJob>& components) {
  if (components.empty()) throw NoSuchJob("the job has just ended");
  QueuedJob job = components[0];
  job.id = job.name = leader_of(job);
  for (size_t at = 1; at < components.size(); ++at) {
    job.hosts.insert(job.hosts.end(), components[at].hosts.begin(), components[at].hosts.end());
    job.cores += components[at].cores;
  }
  job.hosts = model::sorted_hosts(std::move(job.hosts));
  return job;
}

}  // namespace

sys::Launch unsteered(Names command, std::string_view prefix_of_variables) {
  sys::Environment variables = sys::own_environment();
  std::erase_if(variables, [&](const auto& variable) { return variable.first.starts_with(prefix_of_variables); });
  return {std::move(command), std::move(variables)};
}

std::string describe_slurm_job(const std::string& name, model::Seconds limit) {
  return answer_of({{"scontrol", "show", "job", name}}, limit);
}

std::string job_field(const std::string& description, const std::string& name, bool is_path) {
  const size_t at = description.find(" " + name + "=");
  if (at == std::string::npos) return "";
  const size_t start = at + name.size() + 2;
  const std::string value = description.substr(start, description.find_first_of(is_path ? "\n" : " \n", start) - start);
  return model::is_one_of(value, {"(null)", "N/A", "0"}) ? "" : value;
}

std::vector<QueuedJob> slurm_jobs_named(const std::string& name, model::Seconds limit) {
  if (name.empty() || name.find_first_not_of("0123456789_+") != std::string::npos || std::isdigit(name[0]) == 0) {
    throw NoSuchJob(fmt::format("'{}' is no job id; those look like 4711, or 4711_3 in an array", name));
  }
  auto jobs = ask_squeue({"--states=all", "--jobs=" + name}, limit);
  if (jobs.empty())
    throw NoSuchJob(fmt::format("Slurm knows no job {}; if it is over, try `hangdog explain` on its output", name));
  if (model::contains(jobs[0].name, "+"))
    return {as_one_job(ask_squeue({"--states=all", "--jobs=" + leader_of(jobs[0])}, limit))};
  return jobs;
}

QueuedJob find_slurm_job(const std::string& name, model::Seconds limit) {
  const auto jobs = slurm_jobs_named(name, limit);
  // The last task of an array has the array's own number.
  const auto own = std::find_if(jobs.begin(), jobs.end(), [&](const auto& job) { return job.id == name; });
  if (jobs.size() > 1 && (own == jobs.end() || sys::variable("SLURM_JOB_ID") != name)) {
    throw std::runtime_error(
        fmt::format("job {} is an array; name one of its tasks, such as {}", name, jobs.back().name));
  }
  return own == jobs.end() ? jobs[0] : *own;
}

std::vector<QueuedJob> running_slurm_jobs(std::optional<unsigned> user, model::Seconds limit) {
  // Without --all, the jobs of hidden partitions are left out.
  Names selection{"--states=running", "--all"};
  if (user) selection.push_back("--user=" + std::to_string(*user));
  std::vector<QueuedJob> jobs;
  std::map<std::string, std::vector<QueuedJob>> components;
  for (QueuedJob& job : ask_squeue(selection, limit))
    (model::contains(job.name, "+") ? components[leader_of(job)] : jobs).push_back(std::move(job));
  jobs.reserve(jobs.size() + components.size());
  for (const auto& entry : components) jobs.push_back(as_one_job(entry.second));
  return jobs;
}

}  // namespace hangdog::scheduler
