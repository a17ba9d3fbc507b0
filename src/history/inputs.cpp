#include "history/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/text.hpp"

namespace hangdog::history {
namespace {

std::string to_text(const Inputs& inputs) {
  std::string text;
  for (const auto& [name, state] : inputs) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, state);
  return text;
}

// Nothing if it is damaged.
std::optional<Inputs> inputs_in(std::string_view text) {
  Inputs inputs;
  for (const auto word : model::words(text)) {
    const auto halves = model::split(word, '=');
    const auto name = model::to_number<uint32_t>(halves.front());
    const auto state = model::to_number<uint32_t>(halves.back());
    if (halves.size() != 2 || !name || !state) return std::nullopt;
    inputs[*name] = *state;
  }
  return inputs;
}

// Old output comes and goes, so a file that is missing counts only in another folder.
bool are_unchanged(const Inputs& then, const Inputs& now, bool in_the_same_folder) {
  return std::ranges::all_of(then, [&](const auto& file) {
    const auto found = now.find(file.first);
    return found == now.end() ? in_the_same_folder : found->second == file.second;
  });
}

using Files = std::set<Inputs::value_type>;

// In a named folder, every file that has come, gone or changed counts, unless runs of the job have done that.
bool folders_hold_the_same(const Lesson& lesson, const Inputs& now, const Files& left_by_any_run) {
  const auto then = inputs_in(lesson.folder_inputs);
  const auto written = inputs_in(lesson.folder_outputs);
  if (!then || !written) return false;
  Files differences;
  std::ranges::set_symmetric_difference(*then, now, std::inserter(differences, differences.end()));
  return std::ranges::all_of(
      differences, [&](const auto& file) { return written->contains(file.first) || left_by_any_run.contains(file); });
}

}  // namespace

void note_files(Lesson& lesson, const Survey& before, const Survey& after) {
  Inputs unchanged;
  std::ranges::set_intersection(before.files, after.files, std::inserter(unchanged, unchanged.end()));
  Inputs written;
  std::ranges::set_difference(after.in_folders, before.in_folders, std::inserter(written, written.end()));
  Inputs found = before.in_folders;
  std::erase_if(found, [&](const auto& file) { return written.contains(file.first); });
  lesson.inputs = to_text(unchanged);
  lesson.folder_inputs = to_text(found);
  lesson.folder_outputs = to_text(written);
}

std::vector<Lesson> with_the_same_files(const std::vector<Lesson>& lessons, const Survey& now, uint32_t folder) {
  Files left_by_any_run;
  for (const Lesson& lesson : lessons) {
    for (const auto& file : inputs_in(lesson.folder_outputs).value_or(Inputs())) left_by_any_run.insert(file);
  }
  std::vector<Lesson> same;
  std::ranges::copy_if(lessons, std::back_inserter(same), [&](const Lesson& lesson) {
    const auto files = inputs_in(lesson.inputs);
    return files && are_unchanged(*files, now.files, lesson.folder == folder) &&
           folders_hold_the_same(lesson, now.in_folders, left_by_any_run);
  });
  return same;
}

}  // namespace hangdog::history
