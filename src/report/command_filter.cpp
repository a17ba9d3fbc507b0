#include "report/command_filter.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "model/secrets.hpp"
#include "model/text.hpp"
#include "report/mask.hpp"
#include "report/plain_words.hpp"
#include "report/script_tokens.hpp"

namespace hangdog::report {
namespace {

// Scripts within scripts.
constexpr int deepest_script = 6;

bool has_spaces(std::string_view word) { return word.find_first_of(" \t\r\n") != std::string_view::npos; }

// Common tools take a password or a key after one of these letters.
bool is_letter_of_a_secret(char letter) { return model::contains("pPwak", {&letter, 1}); }

// `[`, `=`, `:::`, `{}`, `$1`, `${name}`: what a script is built with.
bool is_syntax(std::string_view word) {
  static const RE2 syntax(R"([^\pL\pN]{0,4}|\$\d|\$\{?[A-Z_][A-Z0-9_]{0,31}\}?|\$\{?[a-z_]{1,12}\}?)");
  return RE2::FullMatch(re2::StringPiece(word.data(), word.size()), syntax);
}

// Follows the words of one command, and tells where a secret may stand.
class Suggestions {
 public:
  bool is_suspect() const { return next_ || all_; }
  void suspect_the_next() { next_ = true; }
  void suspect_the_rest() { all_ = true; }

  // An option tells of its value. Another word, such as `login` or `password`, tells of all that follow.
  void pass(std::string_view word) {
    next_ = word.ends_with(':') || word.ends_with(',') || word == "=";
    if (has_spaces(word) || (model::contains(word, "=") && !word.ends_with('='))) return;
    const bool suggests = model::suggests_a_secret(model::base_name(word));
    if (word.starts_with('-')) {
      // As in `-p`, and at the end of several letters.
      constexpr size_t longest_bundle = 4;
      const bool is_a_bundle = word.size() <= longest_bundle && !word.starts_with("--");
      next_ = suggests || (is_a_bundle && is_letter_of_a_secret(word.back()));
    } else {
      all_ |= suggests;
    }
  }

 private:
  bool next_ = false;
  bool all_ = false;
};

// Whether the command that goes on from there has its output piped to another.
bool is_piped(std::vector<ScriptToken>::const_iterator from, std::vector<ScriptToken>::const_iterator end) {
  const auto sign = std::find_if(from, end, [](const auto& token) { return token.kind == ScriptToken::Kind::sign; });
  return sign != end && sign->text == "|";
}

class CommandFilter {
 public:
  explicit CommandFilter(const Exists& exists, int depth = 0) : exists_(exists), depth_(depth) {}

  // Where it is `suspect`, something before it suggests a secret.
  std::string word(std::string_view text, bool suspect) const {
    if (text.empty() || !model::may_be_a_secret(text) || (!suspect && is_syntax(text))) return std::string(text);
    if (!suspect && is_a_number(text)) return std::string(text);
    if (auto shown = as_assignment(text, suspect)) return *shown;
    if (auto shown = as_option(text, suspect)) return *shown;
    // After a name that ends a header or a line of Python, the next word is suspect.
    const std::string_view name = text.substr(0, text.size() - (text.ends_with(':') ? 1 : 0));
    if (!suspect && is_a_plain_name(name)) return std::string(text);
    if (!suspect && has_spaces(text) && depth_ < deepest_script) return CommandFilter(exists_, depth_ + 1).script(text);
    if (auto shown = suspect ? std::nullopt : as_url(text)) return *shown;
    return std::string(is_syntax_of_a_value(text) || is_a_path(text, suspect) ? text : hidden);
  }

  std::string script(std::string_view text) const {
    const std::vector<ScriptToken> tokens = tokens_of_script(text);
    std::string shown;
    Suggestions suggestions;
    bool is_input = false;  // from a here-document on
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      if (token->kind != ScriptToken::Kind::word) {
        if (model::is_one_of(token->text, {"\n", ";", "|", "&", "||", "&&"})) suggestions = {};
        if (token->text == "<<<") suggestions.suspect_the_next();
        is_input |= token->text == "<<";
        shown += token->text;
        continue;
      }
      const bool suspect = is_input || suggestions.is_suspect() || is_a_literal(token->text, shown);
      shown += written(*token, word(token->value, suspect));
      suggestions.pass(token->value);
      // That is how a password is given to a program that asks for one.
      if (model::is_one_of(token->value, {"echo", "printf", "yes"}) && is_piped(token, tokens.end()))
        suggestions.suspect_the_rest();
    }
    return shown;
  }

 private:
  // Text in quotes that is assigned, or is a function's argument.
  static bool is_a_literal(std::string_view text, std::string_view before) {
    const size_t quote = text.find_first_of("'\"");
    if (quote == std::string_view::npos || text.starts_with('-')) return false;
    return before.ends_with('(') || (quote > 0 && text[quote - 1] == '=');
  }

  static std::string written(const ScriptToken& token, const std::string& shown) {
    if (shown == token.value) return std::string(token.text);
    return has_spaces(shown) ? model::shell_quoted(shown) : shown;
  }

  // Too little for a secret, wherever it stands.
  static bool is_syntax_of_a_value(std::string_view text) { return text.size() <= 2 && is_syntax(text); }

  // NAME=VALUE, or --name=VALUE.
  std::optional<std::string> as_assignment(std::string_view text, bool suspect) const {
    const size_t sign = text.find('=');
    if (sign == 0 || sign == std::string_view::npos || depth_ >= deepest_script) return std::nullopt;
    const std::string_view name = text.substr(0, sign);
    const std::string_view value = text.substr(sign + 1);
    const bool is_an_option = name.starts_with('-');
    if (is_an_option ? as_option(name, suspect) != name : !is_a_plain_label(name.substr(name.starts_with('$') ? 1 : 0)))
      return std::nullopt;
    // A secret may itself have that sign in it, and base64 ends with it.
    const bool is_a_variable = std::ranges::none_of(name, ::islower) || model::suggests_a_secret(name);
    if (!is_an_option && suspect && (!is_a_variable || value.find_first_not_of('=') == std::string_view::npos))
      return std::nullopt;
    Suggestions suggestions;
    suggestions.pass(name);
    const bool value_is_suspect = suggestions.is_suspect() || (suspect && !is_an_option);
    return std::string(name) + "=" + CommandFilter(exists_, depth_ + 1).word(value, value_is_suspect);
  }

  std::optional<std::string> as_option(std::string_view text, bool suspect) const {
    if (text.size() < 2 || text[0] != '-' || has_spaces(text)) return std::nullopt;
    if (text[1] == '-') return is_a_plain_label(text.substr(2)) ? std::optional(std::string(text)) : std::nullopt;
    if (std::isalpha(static_cast<unsigned char>(text[1])) == 0) return std::nullopt;
    // What follows the letter is more of its name, as in -nsteps, or its value, as in -O2.
    const std::string_view rest = text.substr(2);
    const bool is_a_name =
        std::ranges::all_of(rest, [](unsigned char c) { return std::islower(c) != 0 || c == '-' || c == '_'; });
    if (rest.size() <= 1 || (is_a_name && !suspect && is_a_plain_name(rest))) return std::string(text);
    if (suspect || rest.starts_with('-')) return std::nullopt;
    return std::string(text.substr(0, 2)) + word(rest, is_letter_of_a_secret(text[1]));
  }

  // Its host, and the name of a file at its end.
  static std::optional<std::string> as_url(std::string_view text) {
    static const RE2 url(R"(([a-z][a-z0-9+]{0,11}://)(\S*@)?([\w.-]+)(:\d{1,5})?(/\S*)?)");
    static const RE2 file_at_the_end(R"([^?#]*/([\w.+-]+\.[a-z][a-z0-9]{0,4}))");
    std::string scheme, user, host, port, path, file;
    if (!RE2::FullMatch(re2::StringPiece(text.data(), text.size()), url, &scheme, &user, &host, &port, &path) ||
        !is_a_plain_label(host))
      return std::nullopt;
    std::string shown = scheme + (user.empty() ? "" : std::string(hidden) + "@") + host + port;
    if (path.size() <= 1) return shown + path;
    if (!RE2::FullMatch(path, file_at_the_end, &file) || !is_a_plain_name(file))
      return shown.append("/").append(hidden);
    return shown + (path.size() == file.size() + 1 ? "" : "/" + std::string(hidden)) + "/" + file;
  }

  // Where a secret may stand, and for a name that could be one, the file itself must be there.
  bool is_a_path(std::string_view text, bool suspect) const {
    const size_t slash = text.rfind('/');
    const bool has_a_folder = slash != std::string_view::npos && slash > 0;
    const bool folder_will_do = has_a_folder && !suspect && has_only_letters_of_names(text.substr(slash + 1));
    return exists_(folder_will_do ? text.substr(0, slash + 1) : text);
  }

  const Exists& exists_;
  int depth_;
};

}  // namespace

std::vector<std::string> filtered_command(std::vector<std::string> words, const Exists& exists) {
  Suggestions suggestions;
  for (std::string& word : words) {
    // The program's own path stays even where its folder does not answer.
    const auto is_plain_path = [&] { return std::ranges::all_of(model::split(word, '/'), is_a_plain_name); };
    const bool stays = &word == words.data() && is_plain_path();
    std::string shown = stays ? word : CommandFilter(exists).word(word, suggestions.is_suspect());
    suggestions.pass(word);
    word = std::move(shown);
  }
  return words;
}

std::string filtered_script(std::string_view script, const Exists& exists) {
  return CommandFilter(exists).script(script);
}

std::string filtered_name(std::string_view name) {
  if (!has_spaces(name) && name.find_first_of("=:@,%") == std::string_view::npos) return std::string(name);
  return filtered_script(name, [](std::string_view /*path*/) { return false; });
}

}  // namespace hangdog::report
