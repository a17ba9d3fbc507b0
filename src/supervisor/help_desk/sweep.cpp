#include "supervisor/help_desk/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "model/host_list.hpp"
#include "model/text.hpp"
#include "model/wire.hpp"
#include "report/wording.hpp"
#include "scheduler/scheduler.hpp"
#include "supervisor/help_desk/as_owner.hpp"
#include "supervisor/reporting/concealing.hpp"

namespace hangdog::supervisor {
namespace {

using scheduler::QueuedJob;

// For a look to give up by itself, and to tidy up.
constexpr model::Seconds time_to_give_up{2};
constexpr size_t longest_summary = 1000;

bool is_running(const QueuedJob& job) { return job.state == QueuedJob::State::running; }

void require_access(unsigned user, const std::string& what) {
  if (geteuid() != 0 && user != geteuid())
    throw std::runtime_error(what + ", and only root may look at the jobs of others");
}

// Of an array, its running tasks, unless it has none.
std::vector<QueuedJob> jobs_named(const std::string& name) {
  try {
    std::vector<QueuedJob> jobs = scheduler::of_the_queue().jobs_named(name, scheduler_limit);
    require_access(jobs[0].user, fmt::format("job {} belongs to another user", name));
    if (std::ranges::any_of(jobs, is_running)) std::erase_if(jobs, std::not_fn(is_running));
    return jobs;
  } catch (const scheduler::NoSuchJob& error) {
    return {{.name = name, .state_name = error.what(), .user = geteuid()}};
  }
}

// "4711_[1-3]", as the table prints it.
std::vector<std::string> with_ranges_spelt_out(const std::vector<std::string>& names) {
  constexpr size_t most_in_a_range = 10000;
  std::vector<std::string> all;
  for (const std::string& name : names) {
    const auto tasks = model::contains(name, "_[") ? model::expand_hosts(name) : std::nullopt;
    if (!tasks || tasks->size() > most_in_a_range) {
      all.push_back(name);
    } else {
      all.insert(all.end(), tasks->begin(), tasks->end());
    }
  }
  return all;
}

std::vector<QueuedJob> choose_jobs(const SweepOptions& options) {
  std::optional<unsigned> user = geteuid();
  if (options.all) {
    require_access(0, "--all means the jobs of all users");
    user.reset();
  } else if (!options.user.empty()) {
    const auto account = sys::account_named(options.user);
    if (!account) throw std::runtime_error(fmt::format("there is no user '{}'", options.user));
    user = account->user;
    require_access(*user, options.user + " is another user");
  }
  if (options.jobs.empty()) return scheduler::of_the_queue().running_jobs(user, scheduler_limit);
  std::vector<QueuedJob> jobs;
  std::set<std::string> met;
  for (const std::string& name : with_ranges_spelt_out(options.jobs)) {
    for (QueuedJob& job : jobs_named(name)) {
      if (met.insert(job.name).second) jobs.push_back(std::move(job));
    }
  }
  return jobs;
}

model::Brief unseen(const std::string& reason) { return {.summary = model::capitalised(reason) + "."}; }

model::Brief decoded_brief(const std::string& bytes, const QueuedJob& job, model::Seconds watch) {
  constexpr int32_t most_gpus_of_a_node = 64;
  model::Brief brief;
  model::wire::Reader(bytes).get(brief);
  if (brief.state > model::State::hung || brief.state < model::State::moving) return unseen("its look gave no verdict");
  brief.summary = model::printable(model::shortened(brief.summary, longest_summary));
  brief.silence = std::clamp(brief.silence, model::Seconds(0), job.age + watch);
  brief.gpus = std::clamp(brief.gpus, 0, most_gpus_of_a_node * static_cast<int32_t>(job.hosts.size()));
  return brief;
}

model::Brief look_at(const QueuedJob& job, const std::optional<sys::Account>& owner, model::Seconds watch) {
  if (job.id.empty()) return unseen(job.state_name);
  if (!is_running(job)) return unseen("it is not running but " + job.state_name);
  if (!owner) return unseen("this machine does not know its user");
  try {
    const auto answer =
        sys::capture(why_as(*owner, {job.name}, {watch, true}), watch + time_to_look_briefly + time_to_give_up);
    if (!answer) return unseen("its look did not end in time");
    return answer->status == 0 ? decoded_brief(answer->output, job, watch) : unseen(complaint_in(*answer));
  } catch (const std::runtime_error& error) {
    return unseen(error.what());
  }
}

// On a busy cluster some job ends during each sweep, and that is no failure to look. Nor is it stuck while it winds up.
void note_those_that_ended(const std::vector<QueuedJob>& jobs, std::vector<model::JobStatus>& statuses) {
  const auto is_in_doubt = [&](size_t at) {
    return is_running(jobs[at]) && statuses[at].brief.state != model::State::moving;
  };
  std::set<unsigned> users;
  for (size_t at = 0; at < jobs.size(); ++at) {
    if (is_in_doubt(at)) users.insert(jobs[at].user);
  }
  if (users.empty()) return;
  std::set<std::string> running;
  try {
    const auto user = users.size() == 1 ? std::optional(*users.begin()) : std::nullopt;
    for (const QueuedJob& job : scheduler::of_the_queue().running_jobs(user, time_to_give_up)) running.insert(job.name);
  } catch (const std::runtime_error&) {
    return;
  }
  for (size_t at = 0; at < jobs.size(); ++at) {
    if (is_in_doubt(at) && !running.contains(jobs[at].name))
      statuses[at].brief = {.state = model::State::finished, .summary = "It ended, or was suspended, during the look."};
  }
}

}  // namespace

std::vector<model::JobStatus> sweep(const SweepOptions& options,
                                    const std::function<void(size_t, size_t)>& on_progress) {
  const std::vector<QueuedJob> jobs = choose_jobs(options);
  std::map<unsigned, std::optional<sys::Account>> owners;
  std::vector<model::JobStatus> statuses;
  statuses.reserve(jobs.size());
  for (const QueuedJob& job : jobs) {
    const auto [owner, is_new] = owners.try_emplace(job.user);
    if (is_new) owner->second = sys::account_of(job.user);
    if (!owner->second && job.user == geteuid()) owner->second = {.user = job.user, .name = std::to_string(job.user)};
    statuses.push_back({job.name, owner->second ? owner->second->name : std::to_string(job.user),
                        concealed_name(job.title), job.cores, sys::wall_clock() - job.age.count(), job.time_left});
    if (job.id.empty()) statuses.back().user.clear();
  }
  std::atomic<size_t> next = 0;
  std::atomic<size_t> done = 0;
  const auto work = [&] {
    for (size_t at = 0; (at = next++) < jobs.size(); on_progress(++done, jobs.size()))
      statuses[at].brief = look_at(jobs[at], owners.at(jobs[at].user), options.watch);
  };
  on_progress(0, jobs.size());
  std::vector<std::future<void>> workers(std::min<size_t>(options.at_once, jobs.size()));
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();
  note_those_that_ended(jobs, statuses);
  return statuses;
}

std::string encoded_brief(const model::Incident& incident) {
  const model::Verdict& verdict = incident.verdict;
  const model::Observation* absent = model::find_kind(verdict.observations, "nodes-out-of-view");
  const std::string summary = (absent == nullptr ? "" : report::in_words(*absent) + " ") + verdict.summary;
  model::wire::Writer writer;
  writer.put(model::Brief{verdict.state, verdict.cause, model::shortened(summary, longest_summary),
                          verdict.cause ? verdict.silence.value_or(model::Seconds(0)) : model::Seconds(0),
                          incident.job.gpus});
  return std::move(writer.bytes);
}

}  // namespace hangdog::supervisor
