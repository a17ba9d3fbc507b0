#include "report/script_tokens.hpp"

namespace hangdog::report {
namespace {

constexpr std::string_view spaces_of_a_script = " \t\r";
constexpr std::string_view signs_of_a_script = "\n;|&()<>`";

bool is_in(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

ScriptToken word_at_the_start(std::string_view script) {
  std::string value;
  char quote = 0;
  size_t at = 0;
  for (; at < script.size(); ++at) {
    const char letter = script[at];
    if (quote == 0 && (is_in(spaces_of_a_script, letter) || is_in(signs_of_a_script, letter))) break;
    const bool escapes =
        letter == '\\' && at + 1 < script.size() && (quote == 0 || (quote == '"' && is_in("\"\\$`", script[at + 1])));
    if (escapes) {
      value += script[++at];
    } else if (quote == 0 ? is_in("'\"", letter) : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      value += letter;
    }
  }
  return {ScriptToken::Kind::word, script.substr(0, at), std::move(value)};
}

ScriptToken token_at_the_start(std::string_view script) {
  using enum ScriptToken::Kind;
  if (script.starts_with("\\\n")) return {space, script.substr(0, 2)};
  if (is_in(spaces_of_a_script, script[0])) return {space, script.substr(0, 1)};
  if (!is_in(signs_of_a_script, script[0])) return word_at_the_start(script);
  for (const std::string_view longer : {"<<<", "<<", "||", "&&", ">&"}) {
    if (script.starts_with(longer)) return {sign, script.substr(0, longer.size())};
  }
  return {sign, script.substr(0, 1)};
}

}  // namespace

std::vector<ScriptToken> tokens_of_script(std::string_view script) {
  std::vector<ScriptToken> tokens;
  for (; !script.empty(); script.remove_prefix(tokens.back().text.size())) tokens.push_back(token_at_the_start(script));
  return tokens;
}

}  // namespace hangdog::report
