#include "recover/line_edits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::recover {
namespace {

std::string sed_command(const LineEdit& edit) {
  using enum LineEdit::Kind;
  const std::string range =
      edit.first == edit.last ? std::to_string(edit.first) : fmt::format("{},{}", edit.first, edit.last);
  if (edit.kind == remove) return range + "d";
  std::string command = edit.kind == replace         ? range + "c "
                        : edit.kind == insert_before ? fmt::format("{}i ", edit.first)
                                                     : fmt::format("{}a ", edit.last);
  for (const char letter : edit.text)
    command += letter == '\n' ? "\\n" : letter == '\\' ? "\\\\" : letter == '\r' ? "" : std::string(1, letter);
  return command;
}

}  // namespace

std::vector<LineEdit> edits_between(const std::string& before, const std::string& after) {
  if (before == after) return {};
  auto old_lines = model::split(before, '\n');
  auto new_lines = model::split(after, '\n');
  // One line stays on each side, so that the edit always replaces something with something.
  size_t same = 0;
  const auto has_more = [&] { return same + 1 < std::min(old_lines.size(), new_lines.size()); };
  for (; has_more() && old_lines.back() == new_lines.back(); new_lines.pop_back()) old_lines.pop_back();
  while (has_more() && old_lines[same] == new_lines[same]) ++same;
  return {{.first = same + 1,
           .last = old_lines.size(),
           .text = model::join({new_lines.begin() + same, new_lines.end()}, "\n")}};
}

std::string copying_line(const std::vector<LineEdit>& edits, const std::string& original, const std::string& copy) {
  if (edits.empty()) return model::shell_line({"cp", original, copy});
  std::vector<std::string> command{"sed"};
  for (const LineEdit& edit : edits) command.insert(command.end(), {"-e", sed_command(edit)});
  command.push_back(original);
  return fmt::format("{} > {}", model::shell_line(command), model::shell_quoted(copy));
}

}  // namespace hangdog::recover
