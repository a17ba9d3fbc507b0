#include "supervisor/why.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "probe/proc.hpp"
#include "scheduler/remote.hpp"
#include "scheduler/slurm.hpp"
#include "supervisor/checkpoints.hpp"
#include "supervisor/job_environment.hpp"
#include "supervisor/observer.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

constexpr Seconds slurm_limit{10};

model::Saved watch_and_judge(const scheduler::Allocation& allocation, link::Watch watch, model::Job job,
                             Seconds length) {
  const model::Rules rules{.patience = length, .brief_watch = true};
  sys::Children children;
  Fleet fleet(allocation, fleet_timing(rules, allocation.hosts.size()), children);
  Observer observer(fleet, children, rules, std::move(job));
  watch.root_host = allocation.own_host;
  watch.supervisor = getpid();
  watch.interval = pulse_interval(rules, allocation.hosts.size());
  fleet.watch(watch);
  observer.wait_until([&] { return fleet.all_answer() && !observer.pacing.tracks().empty(); }, Seconds(2));
  observer.wait_until([] { return false; }, length);
  observer.wait_until([&] { return !fleet.is_inquiring(); }, fleet_timing(rules).inquiry * 2 + Seconds(5));

  model::Saved saved;
  observer.look_lightly(std::nullopt, Seconds(0.01));
  model::Verdict verdict = examine(observer, std::nullopt, saved.evidence).verdict;
  const auto& nodes = saved.evidence.nodes;
  if (!verdict.cause &&
      std::all_of(nodes.begin(), nodes.end(), [](const auto& node) { return node.processes.empty(); })) {
    throw std::runtime_error(nodes.empty() ? "no agent could be started" : "the job has no process left to look at");
  }
  saved.incident = {.job = saved.evidence.job,
                    .taken_at = saved.evidence.taken_at,
                    .watched_for = length,
                    .verdict = std::move(verdict)};
  if (saved.incident.verdict.cause)
    saved.incident.checkpoint_advice = checkpoint_advice_from(saved.evidence, saved.incident.verdict);
  for (const auto& [from, to] : observer.progress)
    saved.incident.timeline.push_back({model::EventKind::progress, from, to});
  return saved;
}

scheduler::SlurmJob own_running_job(const std::string& name) {
  if (name.empty()) {
    const auto jobs = scheduler::own_running_slurm_jobs(slurm_limit);
    if (jobs.size() == 1) return jobs[0];
    std::vector<std::string> names;
    names.reserve(jobs.size());
    for (const auto& job : jobs) names.push_back(fmt::format("{} ({})", job.name, job.title));
    throw std::runtime_error(jobs.empty() ? "you have no running job"
                                          : "name one of your running jobs: " +
                                                model::shortened(model::join(names, ", "), 2000));
  }
  scheduler::SlurmJob job = scheduler::find_slurm_job(name, slurm_limit);
  if (job.user != geteuid()) throw std::runtime_error(fmt::format("job {} belongs to another user", name));
  if (job.state == "RUNNING") return job;
  if (job.state == "PENDING") throw std::runtime_error(fmt::format("job {} is pending: it has not started yet", name));
  if (job.state == "SUSPENDED")
    throw std::runtime_error(fmt::format("job {} is suspended by Slurm, and goes on when that resumes it", name));
  throw scheduler::NoSuchJob(
      fmt::format("job {} is not running but {}; try `hangdog explain` on its output", name, job.state));
}

// The first of a few nodes on which a step starts.
std::string find_live_node(const scheduler::Allocation& allocation) {
  constexpr size_t most_tried = 4;
  sys::Children children;
  std::map<pid_t, std::string> tried;
  std::string live;
  size_t failed = 0;
  const sys::Instant start = sys::now();
  while (live.empty() && sys::now() < start + slurm_limit && failed < std::min(allocation.hosts.size(), most_tried)) {
    if (tried.size() < std::min(allocation.hosts.size(), most_tried) &&
        (failed == tried.size() || sys::now() > start + Seconds(0.7) * tried.size())) {
      const std::string& host =
          allocation.hosts[tried.size() * allocation.hosts.size() / std::min(allocation.hosts.size(), most_tried)];
      const pid_t pid = sys::start(scheduler::remote_launch(allocation, {host}, {"/bin/true"})).pid;
      children.expect(pid);
      tried[pid] = host;
    }
    sys::sleep_for(Seconds(0.01));
    children.collect();
    failed = 0;
    for (const auto& [pid, host] : tried) {
      if (children.status(pid) == 0) live = host;
      failed += children.status(pid).value_or(0) != 0 ? 1 : 0;
    }
  }
  for (const auto& entry : tried) children.dismiss(entry.first, SIGKILL);
  if (live.empty())
    throw std::runtime_error(fmt::format("srun cannot start anything on {} of job {}",
                                         model::named_hosts(allocation.hosts), allocation.job_id));
  return live;
}

}  // namespace

model::Saved why_process(model::Pid pid, Seconds watch) {
  const auto stat = probe::read_stat(pid);
  if (!stat || stat->ended()) throw std::runtime_error(fmt::format("there is no process {} on this machine", pid));
  const std::string status = sys::read_file(probe::proc_path(pid, "status")).value_or("");
  const auto owner = model::words(probe::value_in(status, "Uid:").value_or(""));
  if (geteuid() != 0 && (owner.empty() || owner[0] != std::to_string(geteuid())))
    throw std::runtime_error(fmt::format("process {} belongs to another user", pid));

  // Reading these can block, on a process whose program is on a dead mount.
  const auto text_of = [&](const char* file) {
    return sys::in_child(Seconds(1), [&] { return sys::read_file(probe::proc_path(pid, file)).value_or(""); })
        .value_or("");
  };
  const std::string command = text_of("cmdline");
  const auto words = model::split(std::string_view(command).substr(0, command.size() - 1), '\0');
  const probe::Variables variables = probe::parse_variables(text_of("environ"));
  const std::string host = sys::host_name();
  return watch_and_judge({.own_host = host, .hosts = {host}},
                         {.root = pid, .inherited = inherited_identity({variables.begin(), variables.end()})},
                         {std::to_string(pid),
                          "",
                          {words.begin(), words.end()},
                          sys::read_link(probe::proc_path(pid, "cwd")).value_or(""),
                          {host},
                          0,
                          stat->age()},
                         watch);
}

model::Saved why_job_here(const std::string& name, Seconds watch) {
  const scheduler::SlurmJob job = own_running_job(name);
  const scheduler::Allocation allocation{scheduler::Kind::slurm, job.id,
                                         sys::variable("SLURMD_NODENAME").value_or(sys::host_name()), job.hosts};
  return watch_and_judge(allocation, {.job_id = job.id},
                         {job.name, "Slurm", {}, "", job.hosts, job.cores, job.age, job.time_left, "", job.id}, watch);
}

model::Saved why_job(const std::string& name, Seconds watch) {
  const scheduler::SlurmJob job = own_running_job(name);
  const scheduler::Allocation allocation{scheduler::Kind::slurm, job.id, "", job.hosts};
  const std::string host = find_live_node(allocation);
  const auto answer = sys::capture(scheduler::remote_launch(allocation, {host},
                                                            {sys::own_executable(), "why", job.name, "--here",
                                                             "--watch", fmt::format("{}s", watch.count())}),
                                   watch + Seconds(120));
  if (!answer)
    throw std::runtime_error(fmt::format("{} stopped answering while hangdog watched from there; try again", host));
  if (answer->status != 0) {
    throw std::runtime_error(
        fmt::format("could not look from {}: {}", host, model::split(model::trim(answer->errors), '\n')[0]));
  }
  return model::from_stored(answer->output);
}

}  // namespace hangdog::supervisor
