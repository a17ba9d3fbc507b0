#include "recover/resume_input.hpp"

#include <re2/re2.h>

#include "model/text.hpp"
#include "recover/whole.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {

std::optional<int64_t> steps_done(const Plan& plan, const std::string& checkpoint_text) {
  constexpr size_t start_of_the_file = 4096;
  const RE2 count(plan.recipe->resume.steps_done, RE2::Latin1);
  int64_t done = 0;
  const bool found = plan.steps_file.empty()
                         ? RE2::PartialMatch(checkpoint_text, count, &done)
                         : RE2::PartialMatch(bytes_at(plan.steps_file, 0, start_of_the_file), count, &done);
  return found ? std::optional(done) : std::nullopt;
}

std::string source_of_the_copy(const Plan& plan, const std::string& checkpoint) {
  return plan.recipe->resume.edits_checkpoint ? checkpoint : path_from(plan.line.folder, plan.input);
}

std::string resuming_input(const Plan& plan, const std::string& checkpoint) {
  const ResumeRule& rule = plan.recipe->resume;
  const std::string source = source_of_the_copy(plan, checkpoint);
  auto text = sys::read_file(source, SIZE_MAX);
  if (!text) sys::fail("cannot read " + model::printable(source));
  Values values;
  if (const auto done = plan.steps ? steps_done(plan, *text) : std::nullopt)
    values["steps_left"] = {std::to_string(std::max<int64_t>(*plan.steps - *done, 0))};
  for (const Edit& edit : rule.edits) {
    const std::string replacement = fill_text(edit.replace, values);
    if (!model::contains(replacement, "{steps_left}")) RE2::Replace(&*text, RE2(edit.match, RE2::Latin1), replacement);
  }
  return std::move(*text);
}

}  // namespace hangdog::recover
