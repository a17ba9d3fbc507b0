#include "recover/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "model/text.hpp"
#include "recover/lammps/advice.hpp"
#include "recover/lammps/outputs.hpp"
#include "recover/obstacles.hpp"
#include "recover/resume_input.hpp"

namespace hangdog::recover {
namespace {

void read_lammps_input(Plan& plan, Values& values) {
  const auto commands = lammps::read_input(plan.line, plan.input);
  plan.lammps = lammps::how_to_resume(plan.line, commands);
  plan.appends = lammps::stepwise_outputs(plan.line, commands);
  const auto is_early = [&](const std::string& name) {
    return std::ranges::count(plan.lammps->early_checkpoints, name) > 0;
  };
  for (auto& [name, found] : values) std::erase_if(found, is_early);
  std::erase_if(values, [](const auto& value) { return value.second.empty(); });
}

std::string obstacle_in(const ResumeRule& rule, const Values& values) {
  for (const Obstacle& obstacle : rule.obstacles) {
    if (values.contains(obstacle.value) && (obstacle.only_if.empty() || values.contains(obstacle.only_if)))
      return fill_text(obstacle.why, values);
  }
  return "";
}

std::string relative_to(const std::string& folder, const std::string& path) {
  return path.starts_with(folder + "/") ? path.substr(folder.size() + 1) : path;
}

void apply_recipe(Plan& plan) {
  const Recipe& recipe = *plan.recipe;
  Values values = find_values(recipe, plan.line);
  std::string folder = plan.line.folder;
  if (const auto beside = values.find(recipe.checkpoint.beside); beside != values.end()) {
    const std::string file = path_from(folder, beside->second[0]);
    folder = file.substr(0, file.rfind('/'));
  }
  const ResumeRule& resume = recipe.resume;
  if (values.contains(resume.input)) plan.input = values.at(resume.input)[0];
  if (values.contains(resume.steps) && !values.contains(resume.steps_unless))
    plan.steps = model::to_number<int64_t>(values.at(resume.steps)[0]);
  if (plan.steps && values.contains(resume.steps_first))
    *plan.steps += model::to_number<int64_t>(values.at(resume.steps_first)[0]).value_or(0);
  for (const AppendRule& rule : resume.appends)
    plan.appends.push_back({fill_patterns(rule.files, recipe, values, folder), rule.step});
  if (resume.reads_lammps) read_lammps_input(plan, values);
  plan.obstacle = obstacle_in(resume, values);
  plan.is_set_to_resume = values.contains(resume.by_itself_if);
  if (!resume.steps_in.empty()) plan.steps_file = path_from(folder, fill_text(resume.steps_in, values));
  if (plan.steps && plan.is_set_to_resume) *plan.steps += steps_done(plan, "").value_or(0);
  if (!values.contains(recipe.checkpoint.unless) &&
      (recipe.checkpoint.only_if.empty() || values.contains(recipe.checkpoint.only_if)))
    plan.patterns = fill_patterns(recipe.checkpoint.files, recipe, values, folder);
  plan.results = fill_patterns(recipe.results.files, recipe, values, folder);
  for (const auto& [option, name] : recipe.resume.add) {
    if (!has_option(plan.line, option)) plan.further_files[option] = fill_text(name, values);
  }
  if (!plan.request.restart) return;
  for (const auto& [name, text] : recipe.notices) {
    if (values.contains(name)) plan.notices.push_back(fill_text(text, values));
  }
}

// What the user must do for the program to be resumed. Lines that start with a space are lines of shell.
std::vector<std::string> demands_of(const Plan& plan) {
  if (!plan.lammps) return {plan.recipe->resume.demands()};
  if (plan.lammps->edits.empty()) return {};
  std::string command = model::shell_line(lammps::resuming_command(plan, "CHECKPOINT"));
  command.replace(command.find(" CHECKPOINT"), sizeof "CHECKPOINT", " {checkpoint}");
  return {fmt::format("{} For a run from the beginning, add: --resume {}", lammps::changes_in_words(plan),
                      model::shell_quoted(command)),
          "This line makes that copy:", "  " + lammps::line_that_copies(plan)};
}

void add_restart_notices(Plan& plan) {
  const std::string obstacle = obstacle_to_resuming(plan);
  if (!obstacle.empty()) plan.notices.push_back("A hang after a checkpoint will bring no restart. " + obstacle);
  if (!plan.request.resume.empty()) return;
  if (plan.resumes_by_itself()) {
    plan.notices.push_back(fmt::format(
        "A restart will run the same command again, which must resume by itself. There will be none if a checkpoint "
        "is cut short. {}",
        plan.recipe->resume.needs));
    return;
  }
  if (plan.recipe && plan.patterns.empty()) {
    plan.notices.push_back(fmt::format("This {} run seems to write no checkpoints, so a restart would begin again. {}",
                                       plan.recipe->name, plan.recipe->checkpoint.how));
  }
  if (plan.recipe && obstacle.empty() && !plan.recipe->resume.possible() && !plan.is_set_to_resume)
    std::ranges::move(demands_of(plan), std::back_inserter(plan.notices));
  if (!plan.recipe) {
    plan.notices.emplace_back(
        "A restart will run the same command again, from the beginning unless the program resumes by itself. "
        "--checkpoint and --resume tell hangdog how to resume it.");
  }
}

}  // namespace

std::string from_its_folder(const Plan& plan, const std::string& path) { return relative_to(plan.line.folder, path); }

std::string from_the_jobs_folder(const Plan& plan, const std::string& name) {
  return relative_to(plan.request.folder, path_from(plan.line.folder, name));
}

Plan make_plan(const Request& request, const Cookbook& cookbook) {
  if (!cookbook.broken.empty()) throw std::runtime_error(cookbook.broken.front());
  Plan plan{.request = request};
  for (const Recipe& recipe : cookbook.recipes) {
    auto line = find_program(recipe, request.command, request.folder);
    if (!line) continue;
    plan.recipe = recipe;
    plan.line = std::move(*line);
    if (request.input.starts_with("/") && !request.input.starts_with("/dev/")) plan.line.input = request.input;
    apply_recipe(plan);
    break;
  }
  if (!request.checkpoint.empty()) plan.patterns = {path_from(glob_escaped(request.folder), request.checkpoint)};
  if (plan.patterns.empty() && model::contains(request.resume, "{checkpoint}")) {
    throw std::runtime_error(
        fmt::format("--resume uses {{checkpoint}}, but {}. Say where they are with --checkpoint 'GLOB'",
                    plan.recipe ? fmt::format("hangdog finds no checkpoints set up for this {} run", plan.recipe->name)
                                : "hangdog has no recipe for this program's checkpoints"));
  }
  if (request.restart) add_restart_notices(plan);
  return plan;
}

}  // namespace hangdog::recover
