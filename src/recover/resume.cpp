#include "recover/resume.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/text.hpp"
#include "recover/advice.hpp"
#include "recover/lammps/advice.hpp"
#include "recover/resume_command.hpp"

namespace hangdog::recover {
namespace {

std::vector<std::string> by_recipe(const ResumeRule& rule, const LaunchLine& line, const std::string& path) {
  const RE2 remove(rule.remove, RE2::Latin1);
  const RE2 after(rule.after, RE2::Latin1);
  std::vector<std::string> command = line.launcher;
  auto replacements = rule.replace;
  bool placed = false;
  for (size_t at = 0; at < line.arguments.size(); ++at) {
    const std::string& word = line.arguments[at];
    if (!rule.option.empty() && (word == rule.option || word.starts_with(rule.option + "="))) {
      // Its value may be left out, as that of GROMACS's -cpi.
      if (word == rule.option && at + 1 < line.arguments.size() && !line.arguments[at + 1].starts_with('-')) ++at;
    } else if (auto replacement = replacements.extract(word)) {
      command.push_back(replacement.mapped());
    } else if (rule.remove.empty() || !RE2::FullMatch(word, remove)) {
      command.push_back(word);
      if (!placed && !rule.after.empty() && RE2::FullMatch(word, after)) {
        command.push_back(path);
        placed = true;
      }
    }
  }
  if (!placed && !rule.option.empty()) command.insert(command.end(), {rule.option, path});
  return placed || !rule.option.empty() ? command : std::vector<std::string>();
}

// The copy stands where the input did, or follows the recipe's option if that was the standard input.
std::vector<std::string> with_input(const Plan& plan, const std::string& copy) {
  std::vector<std::string> command = plan.line.launcher;
  for (const std::string& word : plan.line.arguments) command.push_back(word == plan.input ? copy : word);
  if (std::ranges::count(command, copy) > 0) return command;
  if (plan.recipe->resume.option.empty()) return {};
  command.insert(command.end(), {plan.recipe->resume.option, copy});
  return command;
}

}  // namespace

std::string objection_to_a_cut_file(const Plan& plan, const Search& search) {
  const auto& whole = search.last_whole();
  return fmt::format(
      "Not restarting: {} is cut short or was still being written, and {} may load it. {} Move that {} away "
      "before you start the job again.",
      shown(plan, search.cut_short.front().path), plan.recipe->resume.by_itself ? "the script" : plan.recipe->name,
      whole ? fmt::format("The last whole checkpoint is {}.", shown(plan, whole->path))
            : "This run has left no whole checkpoint.",
      plan.recipe->resume.by_itself ? "file" : "one");
}

Resumption resumption(const Plan& plan, const Search& search) {
  const Request& request = plan.request;
  if (plan.resumes_by_itself() && !search.cut_short.empty())
    return {.notes = {objection_to_a_cut_file(plan, search), plan.recipe->resume.needs}};
  if (plan.is_set_to_resume && request.resume.empty() && !search.cut_short.empty())
    return {.notes = {objection_to_a_cut_file(plan, search)}};
  Resumption next{.command = request.command, .notes = passed_over_lines(plan, search)};
  if (!request.resume.empty() && plan.patterns.empty()) {
    next.command = {"/bin/sh", "-c", request.resume};
    next.notes.emplace_back("Resuming with the --resume command.");
    return next;
  }
  if (!search.last_whole()) {
    next.notes.push_back(
        fmt::format("{}, so the same command runs again, from the beginning unless it resumes by itself.",
                    plan.patterns.empty()      ? "hangdog knows of no checkpoint"
                    : plan.resumes_by_itself() ? "hangdog found no whole checkpoint of this run"
                                               : "This run has written no whole checkpoint"));
    return next;
  }
  const std::string& path = search.last_whole()->path;
  const std::string name = shown(plan, path);
  if (!search.obstacle.empty()) return {.notes = {fmt::format("Not restarting from {}. {}", name, search.obstacle)}};
  if (!request.resume.empty()) {
    next.command = resume_command(request.resume, path);
    if (next.command.empty()) {
      next.notes.push_back(fmt::format(
          R"(Not restarting: --resume would have the name {} read as shell text. Pass it as an argument, as in: sh -c 'solver "$1"' sh {{checkpoint}})",
          name));
      return next;
    }
  } else if (!search.input_copy.empty()) {
    next.command = with_input(plan, search.input_copy);
  } else if (plan.is_set_to_resume) {
    next.command = request.command;
  } else if (plan.lammps && plan.lammps->edits.empty()) {
    next.command = lammps::resuming_command(plan, from_its_folder(plan, path));
  } else if (plan.recipe && !plan.resumes_by_itself()) {
    next.command = by_recipe(plan.recipe->resume, plan.line, path);
    if (!next.command.empty())
      next.command.insert(next.command.end(), search.options_to_add.begin(), search.options_to_add.end());
  } else {
    next.notes.push_back(
        fmt::format("The newest whole checkpoint is {}. Without --resume the same command runs again, from the "
                    "beginning unless it resumes by itself.",
                    name));
    return next;
  }
  if (next.command.empty()) {
    next.notes.push_back(
        fmt::format("Not restarting: as it is, the run would begin again, and could overwrite {}.", name));
    // The lines for a second job have all that LAMMPS needs.
    if (!plan.lammps) next.notes.push_back(plan.recipe->resume.demands());
    return next;
  }
  next.resumes = true;
  next.notes.push_back(fmt::format("Resuming from {}.", name));
  if (plan.recipe && !plan.recipe->resume.note.empty()) next.notes.push_back(plan.recipe->resume.note);
  for (std::string& line : results_lines(plan, search)) next.notes.push_back(std::move(line));
  return next;
}

}  // namespace hangdog::recover
