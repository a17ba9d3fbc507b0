// What counts as a secret by its name.
#pragma once

#include <string_view>

namespace hangdog::model {

// Of a variable, an option or a key: HF_TOKEN, --api-key, dbPassword. Not --max-tokens, or --token-file.
bool names_a_secret(std::string_view name);
// Wider than that: whether any part of it has to do with secrets, as in --token-file, htpasswd or login.
bool suggests_a_secret(std::string_view name);
// Whether a value under such a name is worth hiding: not a switch, a small number or a reference to a variable.
bool may_be_a_secret(std::string_view value);
// Whether it should be hidden wherever else it turns up. A plain word or a file's name after --key would be found in
// innocent text.
bool is_worth_tracing(std::string_view name, std::string_view value);

}  // namespace hangdog::model
