// What may be shown of a command. No list of secrets is whole, so a word stays only if it is an option's name, a
// number, a path whose folder exists, or a short plain name after nothing that suggests a secret.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace hangdog::report {

// Whether there is such a file or folder, as seen from the command's own folder.
using Exists = std::function<bool(std::string_view path)>;

// Each other word becomes ***. A word with spaces in it is taken for a script.
std::vector<std::string> filtered_command(std::vector<std::string> words, const Exists& exists);
std::string filtered_script(std::string_view script, const Exists& exists);
// Of a program, a thread or a job. One word stays, unless it has a sign that joins a name to its secret.
std::string filtered_name(std::string_view name);

}  // namespace hangdog::report
