#include "supervisor/why.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "probe/proc.hpp"
#include "supervisor/checkpoints/checkpoints.hpp"
#include "supervisor/command/job_environment.hpp"
#include "supervisor/console/console.hpp"
#include "supervisor/loop/inspection.hpp"
#include "supervisor/reporting/concealing.hpp"
#include "sys/file.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// The watching time begins once the agents have found the job, or after this.
constexpr Seconds time_to_find_the_job{2};
// On top of two inquiries into a silent node.
constexpr Seconds slack_of_inquiries{5};
// The light look is only there for the deep one to compare with.
constexpr Seconds window_of_light_look{0.01};
// A step starts sooner than this on a node that lives, so then another is tried beside it.
constexpr Seconds usual_start_of_a_step{0.7};
constexpr Seconds between_checks_of_steps{0.01};
// Reading its command can block, where a process's program is on a dead mount.
constexpr Seconds process_file_limit{1};

model::Saved watch_and_judge(const scheduler::Allocation& allocation, link::Watch watch, model::Job job,
                             const Survey& survey) {
  const Seconds length = survey.length;
  const model::Rules rules{.patience = length, .brief_watch = true};
  watch.root_host = allocation.own_host;
  watch.supervisor = getpid();
  watch.with_profile = !survey.brief;
  watch.spans_nodes = allocation.hosts.size() > 1;
  watch.interval = pulse_interval(rules, allocation.hosts.size());
  Inspection inspection(allocation, rules, std::move(job), watch);
  const Observer& observer = inspection.observer();
  inspection.wait_until([&] { return observer.agents.all_answer() && !observer.pacing.tracks().empty(); },
                        time_to_find_the_job);
  inspection.wait_until([] { return false; }, length);
  inspection.wait_until([&] { return !observer.agents.is_inquiring(); },
                        agent_timing(rules).inquiry * 2 + slack_of_inquiries);

  Judged result = inspection.look_deeply(inspection.look_lightly(window_of_light_look));
  model::Verdict& verdict = result.judgement.verdict;
  model::Saved saved{std::move(result.evidence)};
  const auto& nodes = saved.evidence.nodes;
  if (!verdict.cause &&
      std::all_of(nodes.begin(), nodes.end(), [](const auto& node) { return node.processes.empty(); })) {
    throw std::runtime_error(nodes.empty() ? "no agent could be started" : "the job has no process left to look at");
  }
  saved.incident = {.job = saved.evidence.job,
                    .taken_at = saved.evidence.taken_at,
                    .watched_for = length,
                    .verdict = std::move(verdict)};
  if (saved.incident.verdict.cause && !survey.brief)
    saved.incident.checkpoint_advice = checkpoint_advice_from(saved.evidence, saved.incident.verdict);
  for (const auto& [from, to] : observer.progress)
    saved.incident.timeline.push_back({model::EventKind::progress, from, to});
  conceal(saved);
  return saved;
}

scheduler::QueuedJob own_running_job(const std::string& name) {
  using enum scheduler::QueuedJob::State;
  const scheduler::Scheduler& queue = scheduler::of_the_queue();
  if (name.empty()) {
    const auto jobs = queue.running_jobs(geteuid(), scheduler_limit);
    if (jobs.size() == 1) return jobs[0];
    std::vector<std::string> names;
    names.reserve(jobs.size());
    for (const auto& job : jobs) names.push_back(fmt::format("{} ({})", job.name, concealed_name(job.title)));
    throw std::runtime_error(jobs.empty() ? "you have no running job"
                                          : "name one of your running jobs: " +
                                                model::shortened(model::join(names, ", "), 2000));
  }
  scheduler::QueuedJob job = queue.find_job(name, scheduler_limit);
  if (job.user != geteuid())
    throw std::runtime_error(
        fmt::format("job {} belongs to another user, and only root may look at the jobs of others", name));
  if (job.state == running) return job;
  if (job.state == pending) throw std::runtime_error(fmt::format("job {} is pending: it has not started yet", name));
  if (job.state == suspended)
    throw std::runtime_error(
        fmt::format("job {} is suspended by {}, and goes on when that resumes it", name, queue.traits.name));
  throw scheduler::NoSuchJob(
      fmt::format("job {} is not running but {}; try `hangdog explain` on its output", name, job.state_name));
}

scheduler::Allocation allocation_of(const scheduler::QueuedJob& job, const std::string& own_host) {
  const scheduler::Scheduler& queue = scheduler::of_the_queue();
  return {&queue, job.id, own_host, job.hosts, {}, 0, job.name, queue.groups_of(job.id, scheduler_limit)};
}

// The first of a few nodes on which a step starts.
std::string find_live_node(const scheduler::Allocation& allocation) {
  constexpr size_t most_tried = 4;
  sys::Children children;
  std::map<pid_t, std::string> tried;
  std::string live;
  size_t failed = 0;
  const sys::Instant start = sys::now();
  while (live.empty() && sys::now() < start + scheduler_limit &&
         failed < std::min(allocation.hosts.size(), most_tried)) {
    if (tried.size() < std::min(allocation.hosts.size(), most_tried) &&
        (failed == tried.size() || sys::now() > start + usual_start_of_a_step * tried.size())) {
      const std::string& host =
          allocation.hosts[tried.size() * allocation.hosts.size() / std::min(allocation.hosts.size(), most_tried)];
      const pid_t pid = sys::start(allocation.scheduler->launch_on(allocation, {host}, {"/bin/true"})).pid;
      children.expect(pid);
      tried[pid] = host;
    }
    sys::sleep_for(between_checks_of_steps);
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

model::Saved why_process(model::Pid pid, const Survey& survey) {
  const auto stat = probe::read_stat(pid);
  if (!stat || stat->ended()) throw std::runtime_error(fmt::format("there is no process {} on this machine", pid));
  if (const auto owner = probe::read_owner(pid); !owner || owner->user != geteuid())
    throw std::runtime_error(fmt::format("process {} belongs to another user", pid));

  const auto text_of = [&](const char* file) {
    return sys::in_child(process_file_limit, [&] { return sys::read_file(probe::proc_path(pid, file)).value_or(""); })
        .value_or("");
  };
  const std::string command = text_of("cmdline");
  const auto words = model::split(std::string_view(command).substr(0, command.find_last_not_of('\0') + 1), '\0');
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
                         survey);
}

model::Saved why_job_here(const std::string& name, const Survey& survey) {
  const scheduler::QueuedJob job = own_running_job(name);
  const scheduler::Allocation allocation = allocation_of(job, scheduler::own_node_name());
  const scheduler::Scheduler::Traits& traits = allocation.scheduler->traits;
  model::Saved saved = watch_and_judge(allocation, {.job_variable = std::string(traits.job_variable), .job_id = job.id},
                                       {job.name,
                                        std::string(traits.name),
                                        {},
                                        "",
                                        job.hosts,
                                        job.cores,
                                        job.age,
                                        job.time_left,
                                        "",
                                        job.id,
                                        allocation.gpus()},
                                       survey);
  if (!survey.brief) return saved;
  return {.incident = std::move(saved.incident)};
}

model::Saved why_job(const std::string& name, const Survey& survey) {
  const sys::Instant start = sys::now();
  const scheduler::QueuedJob job = own_running_job(name);
  const scheduler::Allocation allocation = allocation_of(job, "");
  const std::string host = find_live_node(allocation);
  std::vector<std::string> command = options_for(survey);
  command.insert(command.begin(), {sys::own_executable(), "why", job.name, "--here"});
  const auto answer = sys::capture(
      allocation.scheduler->launch_on(allocation, {host}, command),
      start + survey.length + (survey.brief ? time_to_look_briefly : time_to_look_from_a_node) - sys::now());
  if (!answer)
    throw std::runtime_error(fmt::format("no answer came in time from {}, where hangdog watched; try again", host));
  if (answer->status != 0) {
    throw std::runtime_error(fmt::format("could not look from {}: {}", host, complaint_in(*answer)));
  }
  return model::from_stored(answer->output);
}

std::string complaint_in(const sys::Captured& answer) {
  constexpr std::string_view our_name = "hangdog: ";
  // The launcher warns before it, and tells of the exit after it.
  const auto lines = model::split(model::trim(answer.errors), '\n');
  const auto ours =
      std::find_if(lines.rbegin(), lines.rend(), [&](std::string_view line) { return line.starts_with(our_name); });
  const auto error = std::ranges::find_if(lines, [](std::string_view line) { return model::contains(line, "error"); });
  const std::string_view line = ours != lines.rend()   ? ours->substr(our_name.size())
                                : error != lines.end() ? *error
                                                       : lines[0];
  return line.empty() ? fmt::format("the look ended with status {}", answer.status) : model::shortened(line, 500);
}

std::vector<std::string> options_for(const Survey& survey) {
  return {"--watch", fmt::format("{}s", survey.length.count()), survey.brief ? "--brief" : "--stored"};
}

}  // namespace hangdog::supervisor
