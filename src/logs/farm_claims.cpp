#include <fmt/core.h>

#include <algorithm>

#include "logs/claims.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

using model::IdSet;
using model::TaskState;

constexpr size_t most_listed_tasks = 20000;
constexpr size_t most_quoted_tasks = 20;

IdSet span_of(int32_t first, int32_t last) {
  IdSet span;
  if (first <= last) span.add(first, last);
  return span;
}

// Tasks that the log has no line for.
IdSet unmentioned(const Farm& farm) {
  IdSet seen = farm.started;
  seen.add(farm.finished);
  if (farm.overflowed || (seen.empty() && !farm.announced)) return {};
  const int32_t highest = seen.empty() ? -1 : seen.ranges.back().second;
  switch (farm.launcher) {
    case Launcher::tacc:
      return span_of(1, farm.total.value_or(0)).without(seen);
    case Launcher::parallel:
      return span_of(farm.announced ? 1 : seen.front(), highest).without(seen);
    case Launcher::pylauncher:
      return farm.announced && !seen.empty() ? span_of(seen.front(), highest).without(seen) : IdSet();
  }
  return {};
}

const char* blind_spot(const Farm& farm) {
  switch (farm.launcher) {
    case Launcher::tacc:
      return "Whether the tasks that Launcher calls completed succeeded: it does not check their exit status.";
    case Launcher::parallel:
      return "GNU parallel logs a task only when it ends. So the commands of unfinished tasks are not in its log, and "
             "tasks after the last one logged cannot be seen.";
    case Launcher::pylauncher:
      return farm.announced ? "Where PyLauncher's tasks ran, and the commands of those that it aborted."
                            : "PyLauncher's state file is cut short, so tasks may be missing from it.";
  }
  return "";
}

void add_failed_tasks(model::Verdict& verdict, const Farm& farm, std::vector<std::string>& clauses) {
  IdSet failed;
  IdSet killed;
  for (const auto& [number, entry] : farm.failed) {
    IdSet& set = entry.signal != 0 ? killed : failed;
    set.add(number);
    if (set.size() > 3) continue;
    const std::string fate = entry.signal != 0 ? "died of " + model::signal_name(entry.signal)
                                               : fmt::format("exited with code {}", entry.code);
    verdict.facts.push_back(fmt::format("Task {} {}: {}{}.", number, fate, model::printable(entry.task.command),
                                        cite(verdict, entry.task.quote)));
  }
  if (!killed.empty()) clauses.push_back(killed.named("task") + " died of a signal");
  if (!failed.empty()) clauses.push_back(failed.named("task") + " exited with an error");
}

}  // namespace

std::string add_farm(model::Verdict& verdict, const Farm& farm) {
  if (!farm.announced && farm.started.empty() && farm.finished.empty()) return "";
  IdSet unfinished;
  IdSet timed_out;
  IdSet never_started;
  std::vector<std::string> hosts;
  const size_t first_listed = verdict.tasks.size();
  const auto list = [&](int32_t number, const LoggedTask& task) {
    if (verdict.tasks.size() >= most_listed_tasks) return false;
    verdict.tasks.push_back({.number = number,
                             .command = task.command,
                             .host = task.host,
                             .state = task.state,
                             .invocation = {.line = task.command}});
    if (farm.launcher == Launcher::tacc)
      verdict.tasks.back().invocation.variables["LAUNCHER_JID"] = std::to_string(number);
    if (task.state != TaskState::never_started) verdict.culprits.tasks.add(number);
    return true;
  };
  for (const auto& [number, task] : farm.open) {
    const bool started = task.state != TaskState::never_started;
    (!started ? never_started : task.state == TaskState::ended ? timed_out : unfinished).add(number);
    if (!started) continue;
    list(number, task);
    if (!task.host.empty()) hosts.push_back(task.host);
    if (verdict.culprits.tasks.size() <= most_quoted_tasks && verdict.tasks.size() < most_listed_tasks)
      cite(verdict, task.quote);
  }
  for (const auto& [number, task] : farm.open) {
    if (task.state == TaskState::never_started) list(number, task);
  }
  const IdSet missing = unmentioned(farm);
  const LoggedTask unknown{.state = farm.launcher == Launcher::tacc ? TaskState::never_started : TaskState::unfinished};
  (farm.launcher == Launcher::tacc ? never_started : unfinished).add(missing);
  for (const auto& [first, last] : missing.ranges) {
    for (int32_t number = first; number <= last && list(number, unknown);) ++number;
  }
  std::sort(verdict.tasks.begin() + first_listed, verdict.tasks.end(), [](const auto& a, const auto& b) {
    return std::pair(a.state == TaskState::never_started, a.number) <
           std::pair(b.state == TaskState::never_started, b.number);
  });
  hosts = model::sorted_hosts(hosts);
  verdict.culprits.hosts.insert(verdict.culprits.hosts.end(), hosts.begin(), hosts.end());

  std::vector<std::string> clauses;
  if (!unfinished.empty())
    clauses.push_back(fmt::format("{} never finished{}", unfinished.named("task"),
                                  hosts.empty() ? "" : " on " + model::named_hosts(hosts)));
  if (!timed_out.empty()) clauses.push_back(timed_out.named("task") + " ran into GNU parallel's --timeout");
  if (!never_started.empty()) clauses.push_back(never_started.named("task") + " never started");
  const size_t ended = farm.finished.without(timed_out).size();
  verdict.facts.push_back(fmt::format(
      "{} shows {} that ended{}{}.", farm.file, model::counted(ended, "task"),
      farm.total ? fmt::format(", out of {}", model::with_commas(*farm.total)) : "",
      farm.longest_run > 0 ? "; the slowest took " + model::spoken(model::Seconds(std::min(farm.longest_run, 1e9)))
                           : ""));
  if (!missing.empty() && farm.launcher != Launcher::tacc) {
    verdict.facts.push_back(fmt::format("It has no line for {}, but has lines for later ones.", missing.named("task")));
  }
  add_failed_tasks(verdict, farm, clauses);

  if (std::ranges::count(verdict.unseen, blind_spot(farm)) == 0) verdict.unseen.emplace_back(blind_spot(farm));
  if (farm.overflowed || verdict.tasks.size() >= most_listed_tasks) {
    verdict.unseen.push_back(fmt::format("{} has too many unfinished or failed tasks to list them all.", farm.file));
  }
  return clauses.empty() ? "" : model::capitalised(model::join(clauses, "; ")) + ".";
}

}  // namespace hangdog::logs
