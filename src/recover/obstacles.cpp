#include "recover/obstacles.hpp"

#include "model/text.hpp"

namespace hangdog::recover {
namespace {

// The user's own way to resume is trusted, but for a line that is known to be wrong.
std::string fault_of_the_resume_command(const Plan& plan) {
  const auto words = model::words(plan.request.resume);
  const auto line = find_program(*plan.recipe, {words.begin(), words.end()}, plan.request.folder);
  if (!plan.lammps || !line) return "";
  const Values values = find_values(*plan.recipe, *line);
  const auto input = values.find(plan.recipe->resume.input);
  return input == values.end() ? "" : lammps::fault_of_resuming_input(lammps::read_input(*line, input->second[0]));
}

}  // namespace

std::string obstacle_to_resuming(const Plan& plan) {
  if (!plan.recipe) return "";
  if (!plan.request.resume.empty()) return fault_of_the_resume_command(plan);
  return plan.lammps && !plan.is_set_to_resume ? plan.lammps->obstacle : plan.obstacle;
}

}  // namespace hangdog::recover
