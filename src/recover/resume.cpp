#include "recover/resume.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "model/text.hpp"
#include "recover/advice.hpp"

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

}  // namespace

std::string with_checkpoint(std::string_view command, std::string_view path) {
  constexpr std::string_view mark = "{checkpoint}";
  std::string result;
  std::string open = " ";  // the marks that will close each quote or substitution that we are in
  for (size_t at = 0; at < command.size(); ++at) {
    const char c = command[at];
    const char inner = open.back();
    if (command.substr(at).starts_with(mark)) {
      const std::string quote(inner == '\'' || inner == '"' ? 1 : 0, inner);
      result += fmt::format("{0}{1}{0}", quote, model::shell_quoted(path));
      at += mark.size() - 1;
      continue;
    }
    result += c;
    if (c == inner && open.size() > 1) {
      open.pop_back();
    } else if (inner == '\'') {
      continue;
    } else if (c == '\\' && at + 1 < command.size()) {
      result += command[++at];
    } else if (c == '"' || c == '`' || (c == '\'' && inner != '"')) {
      open += c;
    } else if (c == '(' && (inner != '"' || command[at - 1] == '$')) {
      open += ')';
    }
  }
  return result;
}

Resumption resumption(const Plan& plan, const Search& search) {
  const Request& request = plan.request;
  Resumption next{.command = request.command, .notes = passed_over_lines(plan, search)};
  if (!request.resume.empty() && plan.patterns.empty()) {
    next.command = {"/bin/sh", "-c", request.resume};
    next.notes.emplace_back("Resuming with the --resume command.");
    return next;
  }
  if (!search.newest) {
    next.notes.push_back(fmt::format(
        "{}, so the same command runs again, from the beginning unless it resumes by itself.",
        plan.patterns.empty() ? "hangdog knows of no checkpoint" : "This run has written no whole checkpoint"));
    return next;
  }
  const std::string& path = search.newest->path;
  const std::string name = shown(plan, path);
  if (!request.resume.empty()) {
    next.command = {"/bin/sh", "-c", with_checkpoint(request.resume, path)};
  } else if (plan.recipe) {
    next.command = by_recipe(plan.recipe->resume, plan.line, path);
  } else {
    next.notes.push_back(
        fmt::format("The newest whole checkpoint is {}. Without --resume the same command runs again, from the "
                    "beginning unless it resumes by itself.",
                    name));
    return next;
  }
  if (next.command.empty()) {
    next.notes.push_back(
        fmt::format("Not restarting: without --resume the run would begin again, and could overwrite {}. {}", name,
                    plan.recipe->resume.needs));
    return next;
  }
  next.notes.push_back(fmt::format("Resuming from {}.", name));
  for (std::string& line : results_lines(plan, search)) next.notes.push_back(std::move(line));
  return next;
}

}  // namespace hangdog::recover
