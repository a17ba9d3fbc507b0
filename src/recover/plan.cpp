#include "recover/plan.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "model/text.hpp"
#include "recover/resume_input.hpp"

namespace hangdog::recover {
namespace {

void apply_recipe(Plan& plan) {
  const Recipe& recipe = *plan.recipe;
  const Values values = find_values(recipe, plan.line);
  std::string folder = plan.line.folder;
  if (const auto beside = values.find(recipe.checkpoint.beside); beside != values.end()) {
    const std::string file = path_from(folder, beside->second[0]);
    folder = file.substr(0, file.rfind('/'));
  }
  const ResumeRule& resume = recipe.resume;
  if (values.contains(resume.input)) plan.input = values.at(resume.input)[0];
  if (values.contains(resume.steps) && !values.contains(resume.steps_unless))
    plan.steps = model::to_number<int64_t>(values.at(resume.steps)[0]);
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

void add_restart_notices(Plan& plan) {
  if (!plan.request.resume.empty()) return;
  if (plan.resumes_by_itself()) {
    plan.notices.push_back(fmt::format(
        "A restart will run the same command again, which must resume by itself. There will be none if a checkpoint "
        "is cut short. {}",
        plan.recipe->resume.needs));
    return;
  }
  const bool can_resume = plan.recipe && (plan.recipe->resume.possible() || plan.is_set_to_resume);
  if (plan.recipe && plan.patterns.empty()) {
    plan.notices.push_back(fmt::format("This {} run seems to write no checkpoints, so a restart would begin again. {}",
                                       plan.recipe->name, plan.recipe->checkpoint.how));
  }
  if (plan.recipe && !can_resume) plan.notices.push_back(plan.recipe->resume.demands());
  if (!plan.recipe) {
    plan.notices.emplace_back(
        "A restart will run the same command again, from the beginning unless the program resumes by itself. "
        "--checkpoint and --resume tell hangdog how to resume it.");
  }
}

}  // namespace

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
