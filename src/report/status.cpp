#include "report/status.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "model/text.hpp"
#include "report/phrases.hpp"

namespace hangdog::report {
namespace {

constexpr std::string_view states_worst_first[] = {"hung", "suspect", "unseen", "moving", "finished"};

// Of one kind of device, in the jobs that are stuck.
struct Held {
  int64_t count = 0;
  model::Seconds so_far{};   // since each last made progress
  model::Seconds to_come{};  // until their time limits, of those that have one

  void add(const model::JobStatus& job, int32_t more) {
    count += more;
    so_far += job.brief.silence * more;
    to_come += job.time_left.value_or(model::Seconds(0)) * more;
  }
};

struct Holdings {
  explicit Holdings(const Statuses& all) {
    for (const model::JobStatus& job : all) {
      if (!job.is_stuck()) continue;
      ++jobs;
      cores.add(job, job.cores);
      gpus.add(job, job.brief.gpus);
    }
  }

  size_t jobs = 0;
  Held cores;
  Held gpus;
};

double in_hours(model::Seconds time) { return std::round(time.count() / 3.6) / 1000; }

struct StatusLine {
  const model::JobStatus* first = nullptr;
  model::IdSet tasks;
  int64_t cores = 0;

  std::vector<std::string> cells() const {
    const std::string array = first->id.substr(0, first->id.find('_'));
    const bool several = tasks.size() > 1;
    const std::string summary =
        several && first->is_stuck() ? fmt::format("In {}: {}", first->id, first->brief.summary) : first->brief.summary;
    return {several ? fmt::format("{}_[{}]", array, tasks.text(8)) : first->id,
            first->user,
            model::shortened(first->title, 16),
            std::string(first->state_name()),
            std::string(first->cause_name()),
            std::to_string(cores),
            model::shortened(summary, 200)};
  }
};

std::vector<StatusLine> lines_for(const Statuses& jobs) {
  std::vector<StatusLine> lines;
  std::map<std::tuple<std::string, std::string_view, std::string_view>, size_t> of_arrays;
  for (const model::JobStatus& job : jobs) {
    const size_t mark = job.id.find('_');
    const auto task = mark == std::string::npos ? std::nullopt : model::to_number<int32_t>(job.id.substr(mark + 1));
    const size_t at =
        task ? of_arrays.try_emplace({job.id.substr(0, mark), job.state_name(), job.cause_name()}, lines.size())
                   .first->second
             : lines.size();
    if (at == lines.size()) lines.push_back({&job});
    if (task) lines[at].tasks.add(*task);
    lines[at].cores += job.cores;
  }
  return lines;
}

std::string words_on_holdings(const Statuses& jobs) {
  const Holdings held(jobs);
  const size_t unseen = std::ranges::count(jobs, "unseen", &model::JobStatus::state_name);
  const std::string on_the_unseen = unseen == 0 ? "" : fmt::format(" {} could not be looked at.", unseen);
  if (held.jobs == 0)
    return fmt::format("{}, and none was seen to be stuck.{}\n", model::counted(jobs.size(), "job"), on_the_unseen);
  const auto hours = [&](model::Seconds Held::*which) {
    return hours_of(held.cores.*which, "core") +
           (held.gpus.count == 0 ? "" : " and " + hours_of(held.gpus.*which, "GPU"));
  };
  return fmt::format(
      "{} of {} {} hung or suspect, on {}{}.{}\nSince the last progress seen: {}.{}\n`hangdog why {}` tells more.\n",
      held.jobs, model::counted(jobs.size(), "job"), held.jobs == 1 ? "is" : "are",
      model::counted(held.cores.count, "core"),
      held.gpus.count == 0 ? "" : " and " + model::counted(held.gpus.count, "GPU"), on_the_unseen, hours(&Held::so_far),
      held.cores.to_come.count() == 0 ? ""
                                      : fmt::format(" Still to go until the time limits: {}.", hours(&Held::to_come)),
      jobs[0].id);
}

std::string as_label(std::string_view text) {
  std::string escaped;
  for (const char letter : model::printable(text))
    escaped.append(letter == '"' || letter == '\\' ? 1 : 0, '\\').push_back(letter);
  return escaped;
}

}  // namespace

void put_the_worst_first(Statuses& jobs) {
  const auto order = [](const model::JobStatus& job) {
    return std::tuple(std::ranges::find(states_worst_first, job.state_name()), job.is_stuck() ? -job.cores : 0,
                      std::strtoull(job.id.c_str(), nullptr, 10), job.id.size(), std::string_view(job.id));
  };
  std::ranges::sort(jobs, {}, order);
}

std::string status_text(const Statuses& jobs) {
  if (jobs.empty()) return "No job is running.\n";
  std::vector<std::vector<std::string>> rows{{"JOB", "USER", "NAME", "STATE", "CAUSE", "CORES", "SUMMARY"}};
  for (const StatusLine& line : lines_for(jobs)) rows.push_back(line.cells());
  std::vector<size_t> widths(rows[0].size());
  for (auto& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], (row[column] = model::printable(row[column])).size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      text.append(row[column]).append(widths[column] - row[column].size() + 2, ' ');
    text.append(row.back()).push_back('\n');
  }
  return text + "\n" + words_on_holdings(jobs);
}

std::string status_json(const Statuses& jobs) {
  using Tree = nlohmann::ordered_json;
  Tree list = Tree::array();
  for (const model::JobStatus& job : jobs) {
    list.push_back({{"id", job.id},
                    {"state", job.state_name()},
                    {"cause", job.brief.cause ? Tree(job.cause_name()) : Tree()},
                    {"summary", job.brief.summary},
                    {"user", job.user},
                    {"name", job.title},
                    {"cores", job.cores},
                    {"gpus", job.brief.state ? Tree(job.brief.gpus) : Tree()},
                    {"silence_seconds", job.is_stuck() ? Tree(std::round(job.brief.silence.count())) : Tree()},
                    {"time_left_seconds", job.time_left ? Tree(job.time_left->count()) : Tree()}});
  }
  const Holdings held(jobs);
  const Tree stuck = {{"jobs", held.jobs},
                      {"cores", held.cores.count},
                      {"gpus", held.gpus.count},
                      {"core_hours", in_hours(held.cores.so_far)},
                      {"gpu_hours", in_hours(held.gpus.so_far)},
                      {"core_hours_left", in_hours(held.cores.to_come)},
                      {"gpu_hours_left", in_hours(held.gpus.to_come)}};
  return Tree{{"jobs", list}, {"stuck", stuck}}.dump(2, ' ', true, Tree::error_handler_t::replace) + "\n";
}

std::string status_metrics(const Statuses& jobs, double seconds_since_1970) {
  std::string text;
  const auto begin = [&](std::string_view name, std::string_view help) {
    text += fmt::format("{0}{1} {2}\n# TYPE hangdog_{1} gauge\n", start_of_metrics, name, help);
  };
  const auto gauge = [&](std::string_view name, std::string_view help, auto value) {
    begin(name, help);
    text += fmt::format("hangdog_{} {}\n", name, value);
  };
  begin("jobs", "Jobs of the last sweep, by state.");
  for (const std::string_view state : states_worst_first)
    text += fmt::format("hangdog_jobs{{state=\"{}\"}} {}\n", state,
                        std::ranges::count(jobs, state, &model::JobStatus::state_name));
  begin("job_silence_seconds", "For each hung or suspect job, the time since the last progress seen.");
  for (const model::JobStatus& job : jobs) {
    if (!job.is_stuck()) continue;
    text += fmt::format("hangdog_job_silence_seconds{{job_id=\"{}\",user=\"{}\",state=\"{}\",cause=\"{}\"}} {:.0f}\n",
                        as_label(job.id), as_label(job.user), job.state_name(), job.cause_name(),
                        job.brief.silence.count());
  }
  const Holdings held(jobs);
  gauge("stuck_cores", "Cores of hung and suspect jobs.", held.cores.count);
  gauge("stuck_gpus", "GPUs of hung and suspect jobs.", held.gpus.count);
  gauge("stuck_core_seconds", "Their cores times their silence.", std::llround(held.cores.so_far.count()));
  gauge("stuck_gpu_seconds", "Their GPUs times their silence.", std::llround(held.gpus.so_far.count()));
  gauge("sweep_timestamp_seconds", "When the last sweep ended.", std::llround(seconds_since_1970));
  return text;
}

}  // namespace hangdog::report
