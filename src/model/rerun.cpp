#include "model/rerun.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

// It means the same to any shell, and may stand among other commands.
bool is_portable(std::string_view line) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || contains("_-+=/.,:@% $><&|;", std::string(1, letter));
  };
  const auto is_of_bash = [](std::string_view word) {
    return is_one_of(word, {"source", "let", "declare", "time", "pushd", "popd", "shopt", "echo", "set"});
  };
  return std::ranges::all_of(line, is_plain) && std::ranges::none_of(words(line), is_of_bash) &&
         !contains_any(line, {"&>", "|&", "<<", "+=", "$RANDOM", "$HOSTNAME", "$SECONDS", "$UID", "$BASH"});
}

// A list has one task a line, and TACC Launcher splits that into words and expands patterns before any shell reads it.
std::string in_one_safe_line(const std::string& text) {
  const auto is_fragile = [&](size_t at) {
    return static_cast<unsigned char>(text[at]) < ' ' || contains("*?[", text.substr(at, 1)) ||
           text.compare(at, 2, "  ") == 0;
  };
  std::string escaped;
  bool needed = false;
  for (size_t at = 0; at < text.size(); ++at) {
    needed |= is_fragile(at);
    const bool escape = is_fragile(at) || contains("'%\\", text.substr(at, 1));
    escaped += escape ? fmt::format("\\{:03o}", text[at]) : text.substr(at, 1);
  }
  return needed ? fmt::format(R"x(eval "$(printf '{}')")x", escaped) : text;
}

}  // namespace

std::string rerun_line(const Invocation& invocation) {
  const std::vector<std::string>& words = invocation.words;
  const bool is_a_plain_line =
      words.size() == 3 && is_one_of(base_name(words[0]), {"sh", "bash"}) && words[1] == "-c" && is_portable(words[2]);
  const std::string_view line = trim(is_a_plain_line ? words[2] : invocation.line);
  if (line.empty() && invocation.words.empty()) return "";
  std::string text;
  if (!invocation.folder.empty()) text += fmt::format("cd {} || exit; ", shell_quoted(invocation.folder));
  const auto fits_a_name = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  std::string variables;
  std::vector<std::string> through_env;  // no shell can set these: bash's exported functions
  for (const auto& [name, value] : invocation.variables) {
    if (std::ranges::all_of(name, fits_a_name)) {
      variables += fmt::format(" {}={}", name, shell_quoted(value));
    } else {
      through_env.push_back(fmt::format("{}={}", name, value));
    }
  }
  if (!variables.empty()) text += fmt::format("export{}; ", variables);
  std::string command = line.empty() ? shell_line(invocation.words) + invocation.redirections
                        : is_portable(line) && through_env.empty() ? std::string(line)
                                                                   : shell_line({"bash", "-c", std::string(line)});
  if (!through_env.empty()) command = fmt::format("env {} {}", shell_line(through_env), command);
  return in_one_safe_line(text.empty() ? command : fmt::format("({}{})", text, command));
}

}  // namespace hangdog::model
