#include "report/phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "model/text.hpp"

namespace hangdog::report {
namespace {

using model::State;

// Progress this recent shows that some of the job works.
constexpr model::Seconds silence_of_work{1};
// By which the silence may exceed the watching time without the files having told anything.
constexpr model::Seconds time_of_a_look{2};

std::string local_time(double seconds_since_1970, const char* form) {
  const auto time = static_cast<time_t>(seconds_since_1970);
  tm local{};
  char text[40];
  return localtime_r(&time, &local) == nullptr ? "" : std::string(text, strftime(text, sizeof text, form, &local));
}

std::string condition_of(const model::Verdict& verdict) {
  const bool farm = !verdict.culprits.tasks.empty();
  const bool deadlock = verdict.cause == model::Cause::collective_mismatch || verdict.cause == model::Cause::deadlock ||
                        verdict.cause == model::Cause::lock;
  switch (verdict.state) {
    case State::moving:
      return verdict.held_back ? "is moving, but held back" : "is moving";
    case State::suspect:
      if (farm) return "has tasks that may be stuck";
      if (verdict.cause == model::Cause::left_behind) return "has left some of its ranks behind";
      return verdict.proven ? "is stuck in part (proven)" : "may be stuck";
    case State::hung:
      return std::string(farm                         ? "has hung tasks"
                         : deadlock && verdict.proven ? "is deadlocked"
                                                      : "is hung") +
             (verdict.proven ? " (proven)" : "");
    case State::crashed:
      return "crashed";
    case State::timed_out:
      return "was cut off before it finished";
    case State::finished:
      break;
  }
  return "has ended";
}

}  // namespace

std::string label_of(const model::Difference& difference) {
  std::string label = difference.attribute;
  if (label.starts_with("env:")) return "$" + label.substr(4);
  if (label.starts_with("library:")) return label.substr(8);
  std::replace(label.begin(), label.end(), '-', ' ');
  return label.starts_with("cpu") ? "CPU" + label.substr(3) : label;
}

std::string value_of(const model::Difference& difference, const std::string& value) {
  const auto cpus = difference.attribute == "cpu-affinity" ? model::IdSet::parse(value) : std::nullopt;
  return cpus ? fmt::format("{} ({})", model::counted(cpus->size(), "CPU"), value) : value;
}

std::string members_of(const model::Group& group) {
  if (!group.ranks.empty()) return group.ranks.named();
  return group.pids.size() == 1 ? fmt::format("{} (pid {})", group.program, group.pids[0])
                                : fmt::format("{} x {}", group.pids.size(), group.program);
}

std::string file_and_line(const model::Place& place) {
  return place.line == 0 ? "" : fmt::format("{}:{}", model::base_name(place.file), place.line);
}

bool is_culprit(const model::TaskVerdict& task, const model::Verdict& verdict) {
  return task.finding || verdict.culprits.tasks.contains(task.number);
}

std::string hours_of(model::Seconds time, std::string_view unit) {
  const double hours = time.count() / 3600;
  if (hours < 0.1) return fmt::format("less than 0.1 {}-hours", unit);
  return fmt::format("{} {}-hours", hours < 10 ? fmt::format("{:.1f}", hours) : model::with_commas(std::lround(hours)),
                     unit);
}

std::string time_stamp(double seconds_since_1970) { return local_time(seconds_since_1970, "%F %T %z"); }

std::string headline(const model::Incident& incident) {
  const model::Verdict& verdict = incident.verdict;
  std::string text =
      fmt::format("{} {}.", incident.job.id.empty() ? "the job" : "job " + incident.job.id, condition_of(verdict));
  if (!verdict.silence || !verdict.cause || !verdict.tasks.empty()) return text;
  const bool in_part =
      verdict.state == State::suspect && (verdict.proven || verdict.cause == model::Cause::left_behind);
  // There, `why` knows the silence only from the job's files.
  if (in_part && incident.watched_for) return text;
  const bool rest_works = verdict.cause == model::Cause::left_behind ||
                          std::ranges::count(verdict.observations, "rest-at-work", &model::Observation::kind) > 0;
  if (in_part && rest_works && *verdict.silence < silence_of_work) return text + " The rest still works.";
  if (incident.watched_for) {
    const bool by_files = *verdict.silence > *incident.watched_for * 1.5 + time_of_a_look;
    return text + fmt::format(" No progress in {} of watching{}.", model::spoken(*incident.watched_for),
                              by_files ? ", and no output for " + model::spoken(*verdict.silence) : "");
  }
  return text + fmt::format(" Last progress {} ago, at {}.", model::spoken(*verdict.silence),
                            local_time(incident.taken_at - verdict.silence->count(), "%T"));
}

}  // namespace hangdog::report
