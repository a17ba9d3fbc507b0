#include "recover/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "recover/second_job.hpp"

namespace hangdog::recover {
namespace {

constexpr const char* what_it_is =
    "A checkpoint is a file with the program's whole state, from which a new run can go on.";

std::string span_of_files(const Plan& plan, const std::vector<std::string>& paths) {
  if (paths.size() == 1) return shown(plan, paths[0]);
  return fmt::format("{} to {} ({})", shown(plan, paths.front()), shown(plan, paths.back()),
                     model::counted(paths.size(), "file"));
}

}  // namespace

std::string shown(const Plan& plan, const std::string& path) {
  return model::printable(from_the_jobs_folder(plan, path));
}

std::vector<std::string> passed_over_lines(const Plan& plan, const Search& search) {
  std::vector<std::string> lines;
  if (const size_t count = search.cut_short.size(); count > 0) {
    lines.push_back(fmt::format("Passed over {}{}: cut short, or still being written.",
                                shown(plan, search.cut_short[0].path),
                                count > 1 ? fmt::format(" and {} more", count - 1) : ""));
  }
  if (!search.last_whole() && search.from_earlier_runs > 0)
    lines.push_back(
        fmt::format("Passed over {} from before this run.", model::counted(search.from_earlier_runs, "checkpoint")));
  return lines;
}

std::vector<std::string> results_lines(const Plan& plan, const Search& search) {
  if (!plan.recipe || plan.results.empty() || !search.newest) return {};
  const ResultsRule& rule = plan.recipe->results;
  std::string line = search.results_kept.empty() ? fmt::format("No {} were written up to that checkpoint.", rule.called)
                                                 : fmt::format("A restart keeps the {} in {}.", rule.called,
                                                               span_of_files(plan, search.results_kept));
  if (!search.results_repeated.empty())
    line += fmt::format(" It repeats the time of {}, so leave that out.", span_of_files(plan, search.results_repeated));
  return {rule.advice.empty() ? line : line + " " + rule.advice};
}

std::vector<std::string> checkpoint_advice(const Plan& plan, const Search& search, const Moment& moment) {
  using model::Seconds;
  const auto work_in = [&](Seconds time) {
    return model::spoken(std::max(std::min(time, moment.age) - moment.silence, Seconds(0)));
  };
  std::vector<std::string> lines = passed_over_lines(plan, search);
  if (const auto& newest = search.last_whole()) {
    const Seconds old(std::max(moment.now - newest->written, 0.0));
    lines.insert(lines.begin(),
                 fmt::format("The newest whole checkpoint, {}, is {} old. A restart from it repeats about {} of work.",
                             shown(plan, newest->path), model::spoken(old), work_in(old)));
    for (std::string& line : results_lines(plan, search)) lines.push_back(std::move(line));
    if (moment.is_the_end) std::ranges::move(lines_for_a_second_job(plan, search), std::back_inserter(lines));
    return lines;
  }
  if (!plan.recipe && plan.patterns.empty()) {
    // Nobody needs a checkpoint for so little.
    constexpr Seconds worth_a_checkpoint{300};
    if (moment.age - moment.silence < worth_a_checkpoint) return {};
    return {
        fmt::format("hangdog knows of no checkpoint, so {} of work may be at stake. {} If your program writes them, "
                    "name them with --checkpoint and --resume.",
                    work_in(moment.age), what_it_is)};
  }
  if (moment.still_runs) return {"None so far, but the program may still write one as it is ended."};
  lines.insert(lines.begin(),
               fmt::format("hangdog found no whole checkpoint of this run, so {} of work is at stake. {}",
                           work_in(moment.age), what_it_is));
  if (!plan.request.checkpoint.empty())
    lines.push_back(fmt::format("It looked for {}.", model::printable(plan.request.checkpoint)));
  if (plan.recipe && !plan.recipe->checkpoint.how.empty()) {
    for (const std::string_view line : model::split(plan.recipe->checkpoint.how, '\n')) lines.emplace_back(line);
  }
  return lines;
}

}  // namespace hangdog::recover
