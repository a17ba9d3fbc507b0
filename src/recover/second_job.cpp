#include "recover/second_job.hpp"

#include <fmt/core.h>

#include "model/text.hpp"
#include "recover/advice.hpp"
#include "recover/lammps/advice.hpp"
#include "recover/resume.hpp"
#include "recover/resume_input.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {
namespace {

using Lines = std::vector<std::string>;

std::string command_line(const std::vector<std::string>& command) {
  return command.size() == 3 && command[0] == "/bin/sh" && command[1] == "-c" ? command[2] : model::shell_line(command);
}

// The last is the command. None if hangdog knows of no way.
Lines lines_of_shell(const Plan& plan, Search search) {
  const std::string checkpoint = search.last_whole()->path;
  const bool by_the_recipe = plan.recipe && plan.request.resume.empty();
  Lines lines = lines_that_cut_back(plan, search);
  if (by_the_recipe && plan.lammps && !plan.is_set_to_resume) {
    if (!plan.lammps->edits.empty()) lines.push_back(lammps::line_that_copies(plan));
    lines.push_back(model::shell_line(lammps::resuming_command(plan, from_its_folder(plan, checkpoint))));
    return lines;
  }
  if (by_the_recipe && plan.recipe->resume.copies_input()) {
    const std::string source = source_of_the_copy(plan, checkpoint);
    search.input_copy = model::base_name(plan.input) == "resume.in" ? "resume-again.in" : "resume.in";
    lines.push_back(copying_line(edits_between(sys::read_file(source).value_or(""), resuming_input(plan, checkpoint)),
                                 from_the_jobs_folder(plan, source), from_the_jobs_folder(plan, search.input_copy)));
  }
  const Resumption next = resumption(plan, search);
  if (!next.resumes) return {};
  lines.push_back(command_line(next.command));
  return lines;
}

}  // namespace

Lines lines_that_cut_back(const Plan& plan, const Search& search) {
  Lines lines;
  for (const Cut& cut : search.cuts) {
    if (!cut.length) continue;
    const std::string file = from_the_jobs_folder(plan, cut.path);
    lines.push_back(fmt::format("{} && truncate -s {} {}",
                                model::shell_line({"cp", "--backup=numbered", file, file + ".hung"}), *cut.length,
                                model::shell_quoted(file)));
  }
  return lines;
}

Lines lines_for_a_second_job(const Plan& plan, const Search& search) {
  if (!search.last_whole()) return {};
  if (!search.obstacle.empty()) return {search.obstacle};
  const std::string name = shown(plan, search.last_whole()->path);
  const Lines shell = lines_of_shell(plan, search);
  if (shell.empty()) {
    if (!plan.recipe || plan.recipe->resume.by_hand.empty()) return {};
    return {
        fill_text(plan.recipe->resume.by_hand, {{"checkpoint", {name}}, {"prepare", {plan.recipe->resume.prepare}}})};
  }
  const bool copies_for_lammps = plan.lammps && plan.request.resume.empty() && !plan.lammps->removed.empty();
  Lines lines{fmt::format("To go on from {} in a new job, run {} in place of the command{}:", name,
                          shell.size() == 1 ? "this" : "these lines, the last",
                          plan.request.lacks_its_launcher ? ", after your launcher and in the program's folder" : "")};
  if (copies_for_lammps)
    lines.insert(lines.begin(), fmt::format("The second input leaves out what has been done by then: {}.",
                                            model::join(plan.lammps->removed, ", ")));
  if (copies_for_lammps && !plan.lammps->caveat.empty()) lines.insert(lines.begin() + 1, plan.lammps->caveat);
  for (const std::string& line : shell) lines.push_back("  " + line);
  return lines;
}

}  // namespace hangdog::recover
