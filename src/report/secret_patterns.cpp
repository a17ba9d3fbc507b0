#include "report/secret_patterns.hpp"

#include <re2/re2.h>

#include <list>
#include <string>

#include "model/secrets.hpp"
#include "model/text.hpp"

namespace hangdog::report {
namespace {

// The first group of each is the secret.
constexpr const char* by_place_or_shape[] = {
    R"x(://[^\s/:@]*:([^\s]+)@[\w\[])x",
    R"x(://[^\s/:@]*:([^\s/@\d][^\s/@]*)\.\.\.$)x",
    R"x(https?://([^\s/:@]{12,})@)x",
    R"x(://\S*?[?&][\w.-]+=([^\s&'"]{12,}))x",
    R"x(&[\w.-]+=([^\s&'"]{12,}))x",
    R"x(/(?:webhooks?|hooks\.slack\.com/services)/([\w/-]{16,}))x",
    R"x((?i)\bbearer +([\w.~+/=-]{8,}))x",
    R"x((?i)authorization["']?[:=] *["']?(?:basic|token|apikey) +([^\s'"]+))x",
    R"x((?:^| )(?:-u|--user)[ =]?['"]?[^\s:'"]+:([^\s'"]+))x",
    R"x(\b(?:mysql\w*|mariadb)\b.* -p(\S+))x",
    R"x(\b(?:sshpass|login|mongo\w*)\b(?:.*?) -p *(\S+))x",
    R"x(\b(?:sqlplus|sqlldr|expdp|impdp)\b.*? \w+/(\S+)@)x",
    R"x((?i)(?:\blogin +\S+ +password +|\bpassword\t+)(\S+))x",
    R"x(\bredis-cli\b.* -a +(\S+))x",
    R"x(\blogin(?: +|\( *["'])([\w-]{20,}))x",
    R"x(\b(hf_[A-Za-z0-9]{16,}|gh[pousr]_\w{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|sk-[\w-]{20,}))x",
    R"x(\b(xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|pypi-[\w-]{30,}|wandb_v1_\w{16,}))x",
    R"x(\b(eyJ[\w-]{10,}\.[\w.-]{10,}))x",
    R"x((?s)PRIVATE KEY-----(.+?)(?:-----END|$))x",
    R"x(^["' ]*([A-Za-z0-9+/]{64})(?:\\n)?["', ]*$)x",
};

// The first group is a name, and the second its value: in quotes, or up to the end of the word.
constexpr const char* by_name[] = {
    R"x(([\w.-]+)(?:[\x1b?]\[[\d;]*m)*(?:\\?["'])?\]?(?:\[\w*\])?(?: *: *\w+)? *(?::=|=>|<-|=|:)(?:[\x1b?]\[[\d;]*m| )*[bfru]?(\\?"[^"]*"?|'[^']*'?|[^\s"'=:&;,][^\s"'&;]*))x",
    R"x((?:^|[\s'"\[])(--?[\w.-]+)['"]?,? +("[^"]*"?|'[^']*'?|[^\s"'-][^\s"';]*))x",
    R"x(#\s*define +(\w+) +("[^"]*"))x",
    R"x(\( *["'](\w+)["'] *(?:,|\) *or) *("[^"]*"|'[^']*'))x",
    R"x(\bsetenv +(\w+) +(\S+))x",
};

template <size_t count>
std::list<RE2> compiled(const char* const (&patterns)[count]) {
  std::list<RE2> all;
  for (const char* pattern : patterns) all.emplace_back(pattern, RE2::Latin1);
  return all;
}

std::string_view without_quotes(std::string_view value) {
  if (value.starts_with("\\\"")) value.remove_prefix(1);
  if (value[0] != '"' && value[0] != '\'') return value;
  return value.substr(1, value.size() - (value.size() > 1 && value.back() == value[0] ? 2 : 1));
}

// Calls `visit` with the groups of each match. It says whether to go on after the match, or after its first group.
void for_each_match(const RE2& pattern, std::string_view text, auto visit) {
  re2::StringPiece groups[3];
  const auto view = [&](int group) { return std::string_view(groups[group].data(), groups[group].size()); };
  for (size_t at = 0; pattern.Match({text.data(), text.size()}, at, text.size(), RE2::UNANCHORED, groups,
                                    1 + pattern.NumberOfCapturingGroups());) {
    const std::string_view done = view(visit(view(1), view(2)) ? 0 : 1);
    at = done.data() + done.size() - text.data();
  }
}

}  // namespace

std::vector<std::string_view> find_secrets(std::string_view text) {
  static const std::list<RE2> unnamed = compiled(by_place_or_shape);
  static const std::list<RE2> named = compiled(by_name);
  constexpr size_t shortest_shape = 16;
  std::vector<std::string_view> secrets;
  // Most texts are the names of programs and functions.
  if (text.size() < shortest_shape && text.find_first_of(" =:") == std::string_view::npos) return secrets;
  for (const RE2& pattern : unnamed) {
    for_each_match(pattern, text, [&](std::string_view secret, std::string_view) {
      if (model::may_be_a_secret(secret)) secrets.push_back(secret);
      return true;
    });
  }
  for (const RE2& pattern : named) {
    for_each_match(pattern, text, [&](std::string_view name, std::string_view value) {
      const std::string_view secret = without_quotes(value);
      // In source, `token = next_token()` and `key = keys[i]` hold none.
      const bool is_code =
          secret.size() == value.size() && value.data()[-1] == ' ' && model::contains_any(value, {"(", "["});
      // As in "/etc/passwd: Permission denied".
      const bool is_a_file = name.data() > text.data() && name.data()[-1] == '/' && name.data()[name.size()] == ':';
      const bool found =
          model::names_a_secret(name) && !secret.empty() && model::may_be_a_secret(secret) && !is_code && !is_a_file;
      if (found) secrets.push_back(secret);
      return found;
    });
  }
  return secrets;
}

}  // namespace hangdog::report
