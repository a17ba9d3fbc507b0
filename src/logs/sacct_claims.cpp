#include <fmt/core.h>

#include <csignal>

#include "logs/claims.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

struct StateMeaning {
  std::string_view state;
  Kind kind;
  const char* what;
};

constexpr StateMeaning state_meanings[] = {
    {"COMPLETED", Kind::success, "Slurm says that the job completed"},
    {"TIMEOUT", Kind::time_limit, "the job reached its time limit"},
    {"DEADLINE", Kind::time_limit, "the job reached its deadline"},
    {"CANCELLED", Kind::cancelled, "the job was cancelled"},
    {"PREEMPTED", Kind::preempted, "Slurm ended the job to make room for another"},
    {"REQUEUED", Kind::preempted, "the job was put back in the queue"},
    {"NODE_FAIL", Kind::node_lost, "{nodes} of the job failed"},
    {"BOOT_FAIL", Kind::node_lost, "{nodes} of the job failed to boot"},
    {"FAILED", Kind::exit, "the job exited{code}"},
    {"RUNNING", Kind::running, "Slurm says that the job is still running"},
    {"SUSPENDED", Kind::running, "Slurm says that the job is suspended"},
    {"PENDING", Kind::running, "Slurm says that the job has not started"},
};

}  // namespace

const std::pair<std::string, AccountedJob>* job_in_question(const Reading& reading, const std::string& id) {
  const std::pair<std::string, AccountedJob>* chosen = nullptr;
  for (const auto& entry : reading.accounted) {
    const AccountedJob& job = entry.second;
    if (!id.empty() && job.id != id && job.raw_id != id) continue;
    const auto well = [](const AccountedJob& one) {
      return model::is_one_of(one.state, {"COMPLETED", "RUNNING", "PENDING"});
    };
    if (chosen == nullptr || !well(job) || well(chosen->second)) chosen = &entry;
  }
  return chosen == nullptr && reading.accounted.size() == 1 && model::contains(reading.accounted[0].second.id, "_")
             ? &reading.accounted[0]
             : chosen;
}

std::string usage_of(const AccountedJob& job) {
  if (!job.elapsed || job.elapsed->count() <= 0) return "";
  std::string text = "The job ran for " + model::spoken(*job.elapsed);
  if (job.cpu_time && job.cpus > 0) {
    text += fmt::format(". Slurm counted {:.0f}% use of its {}, which can leave out killed processes",
                        100 * (*job.cpu_time / *job.elapsed) / job.cpus, model::counted(job.cpus, "CPU"));
  }
  return text;
}

std::vector<Event> accounted_events(const std::string& file, const AccountedJob& job) {
  std::vector<Event> events;
  const auto add = [&](Kind kind, const char* what) -> Event& {
    return events.emplace_back(Event{.kind = kind, .quote = {file, job.line, job.row}, .what = what, .job = job.id});
  };
  if (job.out_of_memory) add(Kind::memory, "{who} was killed for lack of memory");
  if (job.output_unopened)
    add(Kind::file_system, "Slurm could not open the job's output file, most often because its folder is missing");
  if (job.signal != 0) {
    const char* what = job.signal_is_inferred
                           ? "{who} most likely died of {signal}, which sacct shows as that exit code"
                           : "{who} died of {signal}";
    add(job.signal == SIGKILL ? Kind::killed : Kind::crash, what).signal = job.signal;
  }
  for (const StateMeaning& meaning : state_meanings) {
    if (job.state != meaning.state || (meaning.kind == Kind::exit && !events.empty())) continue;
    Event& event = add(meaning.kind, meaning.what);
    if (job.exit_code != 0) event.code = job.exit_code;
  }
  const auto hosts = model::expand_hosts(job.failed_node.empty() ? job.nodes : job.failed_node);
  for (Event& event : events) {
    if (hosts && (hosts->size() == 1 || !job.failed_node.empty()) && is_failure(event.kind)) event.hosts = *hosts;
  }
  return events;
}

}  // namespace hangdog::logs
