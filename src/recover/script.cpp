#include "recover/script.hpp"

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "recover/advice.hpp"
#include "recover/lammps/advice.hpp"
#include "recover/resume.hpp"
#include "recover/second_job.hpp"
#include "recover/whole.hpp"

namespace hangdog::recover {
namespace {

constexpr size_t longest_script = 1 << 20;

struct ScriptLine {
  const Script* script;
  int number;
  std::string text;  // with the lines that continue it, and without its comment
};

std::vector<ScriptLine> lines_of(const std::vector<Script>& scripts) {
  std::vector<ScriptLine> lines;
  for (const Script& script : scripts) {
    int number = 0;
    bool goes_on = false;
    for (const std::string_view raw : model::split(script.text, '\n')) {
      ++number;
      std::string_view text = model::trim(raw.substr(0, raw.find(" #")));
      if (text.starts_with('#')) continue;
      if (!goes_on) lines.push_back({&script, number});
      goes_on = text.ends_with('\\');
      lines.back().text += text.substr(0, text.size() - (goes_on ? 1 : 0));
    }
  }
  return lines;
}

// A script that tests for the checkpoint has a branch that we have not seen run.
bool looks_for_it(const ScriptLine& line, const std::string& checkpoint) {
  static const RE2 test(R"((^|[\s;(`&|])(ls|find|test|\[\[?|compgen) )", RE2::Latin1);
  static const RE2 variable(R"(\$\{[^}]*\}|\$\w+)", RE2::Latin1);
  static const RE2 punctuation(R"(["'`;()])", RE2::Latin1);
  std::string patterns = line.text;
  RE2::GlobalReplace(&patterns, variable, "*");
  RE2::GlobalReplace(&patterns, punctuation, " ");
  const auto names_it = [&](std::string_view word) {
    const std::string pattern(model::base_name(word));
    return pattern.find_first_not_of("*.") != std::string::npos &&
           fnmatch(pattern.c_str(), std::string(model::base_name(checkpoint)).c_str(), 0) == 0;
  };
  return RE2::PartialMatch(line.text, test) && std::ranges::any_of(model::words(patterns), names_it);
}

// Its option for a checkpoint names this one, or has its default.
bool is_told_to_resume(const Plan& plan, const std::string& checkpoint) {
  const auto& arguments = plan.line.arguments;
  const auto option = std::ranges::find(arguments, plan.recipe->resume.option);
  if (plan.recipe->resume.option.empty() || plan.recipe->resume.copies_input() ||
      !has_option(plan.line, plan.recipe->resume.option))
    return false;
  if (arguments.end() - option < 2 || option[1].starts_with('-')) return true;
  const std::filesystem::path named = path_from(plan.line.folder, option[1]);
  return checkpoint.starts_with(named.lexically_normal().replace_extension().native());
}

// Its option for a checkpoint leads to the file that it names, or by default to one with a fixed name. It never leads
// to another, such as the one that GROMACS writes under a passing name.
bool option_may_lead_to(const Plan& plan, const std::string& path) {
  const auto names_it = [&](const std::string& argument) {
    const std::filesystem::path named = std::filesystem::path(path_from(plan.line.folder, argument)).lexically_normal();
    return named == path || named == std::filesystem::path(path).replace_extension();
  };
  return std::ranges::count(plan.patterns, glob_escaped(path)) > 0 ||
         std::ranges::any_of(plan.line.arguments, names_it);
}

// Just after the word that names the program, or its command. Nothing if this line does not start it.
std::optional<size_t> end_of_program(const Recipe& recipe, std::string_view line) {
  const RE2 name(recipe.required.empty() ? recipe.program : recipe.required, RE2::Latin1);
  const auto words = model::words(line);
  if (words.empty() || model::is_one_of(words[0], {"echo", "printf", "module", "which"})) return std::nullopt;
  for (const std::string_view word : words) {
    if (RE2::FullMatch(std::string(model::base_name(word)), name)) return word.data() + word.size() - line.data();
  }
  return std::nullopt;
}

// Of those that start the program, the one with most of the arguments that it was seen with.
const ScriptLine* line_that_starts_it(const Plan& plan, const std::vector<ScriptLine>& lines) {
  std::multimap<ptrdiff_t, const ScriptLine*, std::greater<>> ranking;
  for (const ScriptLine& line : lines) {
    const auto is_an_argument = [&](std::string_view word) {
      return word == plan.input || std::ranges::count(plan.line.arguments, word) > 0;
    };
    if (end_of_program(*plan.recipe, line.text))
      ranking.emplace(std::ranges::count_if(model::words(line.text), is_an_argument), &line);
  }
  return ranking.empty() || ranking.count(ranking.begin()->first) > 1 ? nullptr : ranking.begin()->second;
}

// Where an option's value is the start of that name, in the line's own words for it: it may run for several names.
std::string name_in_the_line(const Plan& plan, const std::string& line, const std::string& checkpoint) {
  const std::string name = from_its_folder(plan, checkpoint);
  const auto words = model::words(line);
  const auto& arguments = plan.line.arguments;
  for (size_t at = 1; at < arguments.size(); ++at) {
    const auto option = std::ranges::find(words, arguments[at - 1]);
    const std::string ending = name.substr(std::min(arguments[at].size(), name.size()));
    if (words.end() - option > 1 && name.starts_with(arguments[at]) && (ending.empty() || ending.starts_with('.')))
      return std::string(option[1].substr(0, option[1].find(';'))) + ending;
  }
  return model::shell_quoted(name);
}

std::string with_option(const Plan& plan, std::string line, const std::string& checkpoint) {
  const std::string& option = plan.recipe->resume.option;
  RE2::Replace(&line, RE2(" +" + RE2::QuoteMeta(option) + R"( +[^-\s<>|;&]\S*)", RE2::Latin1), "");
  return line.insert(end_of_program(*plan.recipe, line).value_or(line.size()),
                     fmt::format(" {} {}", option, name_in_the_line(plan, line, checkpoint)));
}

// Empty unless the line is one plain command that names the input.
std::string with_other_input(const Plan& plan, const std::string& line) {
  // The other input opens the log by itself, to append to it.
  static const RE2 log_option(R"( -l(og)? +\S+)", RE2::Latin1);
  std::string resuming = line;
  if (plan.lammps) RE2::GlobalReplace(&resuming, log_option, "");
  const size_t at = (resuming + " ").find(" " + plan.input + " ");
  static const RE2 plain(R"([^;&()]*(2>&1[^;&()]*)?)", RE2::Latin1);
  static const RE2 harmless(R"([\w./*\[\]+-]+)", RE2::Latin1);
  std::vector<std::string> patterns;
  for (const std::string& pattern : plan.patterns) {
    patterns.push_back(pattern.substr(
        pattern.starts_with(glob_escaped(plan.line.folder) + "/") ? glob_escaped(plan.line.folder).size() + 1 : 0));
    if (!RE2::FullMatch(patterns.back(), harmless)) return "";
  }
  if (at == std::string::npos || !RE2::FullMatch(line, plain)) return "";
  const std::string instead = fill_text(plan.recipe->resume.instead, {{"checkpoint", {R"("$last")"}}});
  return fmt::format(R"(last=$(ls -t {} 2>/dev/null | head -n 1 || true); if [ -n "$last" ]; then {}; else {}; fi)",
                     model::join(patterns, " "), resuming.replace(at + 1, plan.input.size(), instead), line);
}

// A sentence on what would make the script's next run come out wrong, although it resumes. Empty if nothing would.
std::string obstacle_in_the_script(const Plan& plan, const std::vector<ScriptLine>& lines) {
  const Values values = find_values(*plan.recipe, plan.line);
  for (const Obstacle& obstacle : plan.recipe->resume.obstacles) {
    if (obstacle.match.empty() || (!obstacle.only_if.empty() && !values.contains(obstacle.only_if))) continue;
    const RE2 match(obstacle.match, RE2::Latin1);
    const auto line =
        std::ranges::find_if(lines, [&](const ScriptLine& one) { return RE2::PartialMatch(one.text, match); });
    if (line != lines.end())
      return fmt::format("Line {} of {} is in the way of resuming: {}", line->number, line->script->name, obstacle.why);
  }
  return "";
}

}  // namespace

std::optional<Script> script_in(const std::vector<std::string>& command, const std::string& folder) {
  if (!model::runs_a_shell(command)) return std::nullopt;
  const auto file =
      std::find_if(command.begin() + 1, command.end(), [](const auto& word) { return !word.starts_with('-'); });
  if (file == command.end()) return std::nullopt;
  if (file[-1] == "-c") return Script{"the command", *file};
  return Script{*file, bytes_at(path_from(folder, *file), 0, longest_script)};
}

std::vector<std::string> objection_to_restarting_a_script(const Plan& plan, const Search& search,
                                                          const std::vector<Script>& scripts) {
  const Recipe& recipe = *plan.recipe;
  const ResumeRule& rule = recipe.resume;
  const std::vector<ScriptLine> lines = lines_of(scripts);
  const std::string checkpoint = search.newest              ? search.newest->path
                                 : search.cut_short.empty() ? ""
                                                            : search.cut_short[0].path;
  if (checkpoint.empty()) return {};
  const auto script_looks_for = [&](const std::string& path) {
    return std::ranges::any_of(lines, [&](const ScriptLine& line) { return looks_for_it(line, path); });
  };
  const bool is_told = is_told_to_resume(plan, checkpoint);
  // A script with a branch for the checkpoint gives the program another input there.
  const bool is_left_to_the_script = !is_told && script_looks_for(checkpoint);
  const std::string obstacle = search.obstacle.empty() ? obstacle_in_the_script(plan, lines) : search.obstacle;
  if (search.newest && !is_left_to_the_script && !obstacle.empty())
    return {fmt::format("Not restarting from {}. {}", shown(plan, checkpoint), obstacle)};
  if (rule.by_itself || plan.is_set_to_resume || is_told || script_looks_for(checkpoint)) {
    const auto may_be_loaded = [&](const Checkpoint& file) {
      return !is_told || !search.newest || option_may_lead_to(plan, file.path) || script_looks_for(file.path);
    };
    if (std::ranges::none_of(search.cut_short, may_be_loaded)) return {};
    return {objection_to_a_cut_file(plan, search)};
  }
  if (!search.newest) return {};

  std::vector<std::string> notes{
      fmt::format("Not restarting: the script would start {} from the beginning, although {} is a whole checkpoint.",
                  recipe.name, shown(plan, checkpoint))};
  if (!rule.prepare.empty()) notes.push_back(rule.prepare);
  if (plan.lammps && plan.lammps->edits.empty()) return notes;
  if (plan.lammps) {
    notes.push_back(lammps::changes_in_words(plan) +
                    " These lines do that, and set its output back to the checkpoint:");
    for (const std::string& line : lines_that_cut_back(plan, search)) notes.push_back("  " + line);
    notes.push_back("  " + lammps::line_that_copies(plan));
  }
  const bool by_option = !rule.option.empty() && rule.input.empty();
  if (!by_option && rule.instead.empty()) return notes;
  const ScriptLine* line = line_that_starts_it(plan, lines);
  const std::string changed = line == nullptr ? ""
                              : by_option     ? with_option(plan, line->text, checkpoint)
                                              : with_other_input(plan, line->text);
  if (changed.empty()) {
    notes.push_back(by_option
                        ? fmt::format("To have it resume, add {} to its command there.",
                                      model::shell_line({rule.option, from_its_folder(plan, checkpoint)}))
                        : fmt::format("Then, where there is a checkpoint, have the script give it `{}` in place of {}.",
                                      fill_text(rule.instead, {{"checkpoint", {"FILE"}}}), plan.input));
    return notes;
  }
  notes.push_back(fmt::format(
      "To have it resume, now and after any later hang, change line {} of {} to this, and run it again:", line->number,
      line->script->name));
  notes.push_back("  " + changed);

  return notes;
}

}  // namespace hangdog::recover
