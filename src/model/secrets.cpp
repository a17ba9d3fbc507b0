#include "model/secrets.hpp"

#include <algorithm>

#include "model/text.hpp"

namespace hangdog::model {
namespace {

// In lower case, without digits: "AWS_SecretKey2" has aws, secret and key.
std::vector<std::string> words_of_name(std::string_view name) {
  std::vector<std::string> words;
  for (size_t at = 0; at < name.size(); ++at) {
    const auto letter = static_cast<unsigned char>(name[at]);
    const auto before = static_cast<unsigned char>(at == 0 ? ' ' : name[at - 1]);
    if (std::isalpha(letter) == 0) continue;
    if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(letter) != 0)) words.emplace_back();
    words.back() += static_cast<char>(std::tolower(letter));
  }
  return words;
}

}  // namespace

bool names_a_secret(std::string_view name) {
  std::vector<std::string> words = words_of_name(name);
  while (words.size() > 1 && is_one_of(words.back(), {"id", "value", "hex", "b", "base", "str", "string", "prod", "dev",
                                                      "test", "ro", "rw"}))
    words.pop_back();
  if (words.empty() || is_one_of(name, {"PWD", "OLDPWD"})) return false;
  const std::string& last = words.back();
  constexpr std::string_view endings[] = {"token",      "secret",     "password",    "passwd",
                                          "passphrase", "credential", "credentials", "authorization",
                                          "cookie",     "signature",  "passcode"};
  return std::ranges::any_of(endings, [&](std::string_view ending) { return last.ends_with(ending); }) ||
         (last.ends_with("key") && !last.ends_with("nkey")) || (words.size() > 1 && is_one_of(last, {"pw", "pat"})) ||
         is_one_of(last, {"pass", "pwd", "auth", "sig", "sas", "jwt", "bearer", "creds", "secrets"});
}

bool suggests_a_secret(std::string_view name) {
  const auto suggests = [](const std::string& word) {
    return names_a_secret(word) || contains_any(word, {"passw", "secret", "login", "logon"}) ||
           is_one_of(word, {"keys", "pin", "otp", "totp", "psk", "oauth", "authenticate", "cred", "identified",
                            "license", "licence", "unlock", "webhook"});
  };
  return names_a_secret(name) || std::ranges::any_of(words_of_name(name), suggests);
}

bool may_be_a_secret(std::string_view value) {
  constexpr size_t digits_of_a_pin = 6;
  const bool small_number = to_number<double>(value) && (value.size() < digits_of_a_pin || contains(value, "."));
  const bool names_a_variable =
      value.starts_with("$") && value.find_first_not_of("${}_ABCDEFGHIJKLMNOPQRSTUVWXYZ") == std::string_view::npos;
  return !small_number && !names_a_variable &&
         !is_one_of(value, {"true", "false", "True", "False", "None", "none", "null", "NULL", "yes", "no", "on", "off",
                            "***"});
}

bool is_worth_tracing(std::string_view name, std::string_view value) {
  const auto is_telling = [](const std::string& word) {
    return contains_any(word, {"passw", "secret", "token", "api"});
  };
  // The path of a key is no secret, and a report may need it.
  const bool may_be_a_path =
      value.find_first_of("+=") == std::string_view::npos && value.find_first_of("/.") != std::string_view::npos;
  if (std::ranges::any_of(words_of_name(name), is_telling)) return !(may_be_a_path && value.starts_with("/"));
  return !may_be_a_path && !std::ranges::all_of(value, ::islower);
}

}  // namespace hangdog::model
