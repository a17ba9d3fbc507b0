#include "recover/resume_input.hpp"

#include <re2/re2.h>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::recover {

std::string resuming_input(const Plan& plan, const std::string& checkpoint) {
  const ResumeRule& rule = plan.recipe->resume;
  const std::string source = rule.edits_checkpoint ? checkpoint : path_from(plan.line.folder, plan.input);
  auto text = sys::read_file(source, SIZE_MAX);
  if (!text) sys::fail("cannot read " + model::printable(source));
  Values values;
  if (int64_t done = 0; plan.steps && RE2::PartialMatch(*text, RE2(rule.steps_done, RE2::Latin1), &done))
    values["steps_left"] = {std::to_string(std::max<int64_t>(*plan.steps - done, 0))};
  for (const Edit& edit : rule.edits) {
    const std::string replacement = fill_text(edit.replace, values);
    if (!model::contains(replacement, "{steps_left}")) RE2::Replace(&*text, RE2(edit.match, RE2::Latin1), replacement);
  }
  return std::move(*text);
}

}  // namespace hangdog::recover
