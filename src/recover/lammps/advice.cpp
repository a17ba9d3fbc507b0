#include "recover/lammps/advice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::recover::lammps {

std::string changes_in_words(const Plan& plan) {
  using enum LineEdit::Kind;
  const Resuming& resuming = *plan.lammps;
  std::vector<std::string> changes;
  std::vector<std::string> removed_lines;
  for (const LineEdit& edit : resuming.edits) {
    const std::string lines =
        edit.first == edit.last ? std::to_string(edit.first) : fmt::format("{}-{}", edit.first, edit.last);
    std::vector<std::string> quoted;
    for (const auto line : model::split(edit.text, '\n')) quoted.push_back(fmt::format("`{}`", line));
    const std::string text = model::listed(quoted);
    if (edit.kind == remove) removed_lines.push_back(lines);
    if (edit.kind == insert_before) changes.push_back("begin with " + text);
    if (edit.kind == insert_after) changes.push_back(fmt::format("follow line {} with {}", edit.last, text));
    if (edit.kind == replace) changes.push_back(fmt::format("replace line {} with {}", lines, text));
  }
  if (!removed_lines.empty()) {
    changes.push_back(
        fmt::format("delete line{} {}, whose work is done by the time of the checkpoint{}",
                    removed_lines.size() > 1 ? "s" : "", model::listed(removed_lines),
                    resuming.removed.empty() ? "" : fmt::format(" ({})", model::join(resuming.removed, ", "))));
  }
  return fmt::format("LAMMPS resumes only through a second input. Copy {} to {}, and there {}.{}", plan.input,
                     name_of_the_copy, model::join(changes, "; "),
                     resuming.caveat.empty() ? "" : " " + resuming.caveat);
}

std::string line_that_copies(const Plan& plan) {
  return copying_line(plan.lammps->edits, from_the_jobs_folder(plan, plan.input),
                      from_the_jobs_folder(plan, name_of_the_copy));
}

std::vector<std::string> resuming_command(const Plan& plan, const std::string& checkpoint) {
  std::vector<std::string> command = plan.line.launcher;
  const std::string input = plan.lammps->edits.empty() ? plan.input : name_of_the_copy;
  std::ranges::move(resuming_arguments(plan.line, input, checkpoint), std::back_inserter(command));
  return command;
}

}  // namespace hangdog::recover::lammps
