// Takes the secrets out of what has been read from a running job: its commands are filtered, and all of it is masked.
// The judge has had the real words by then.
#pragma once

#include <string>
#include <vector>

#include "model/stored.hpp"

namespace hangdog::supervisor {

void conceal(model::Saved& saved);
// A command that runs in our own folder, as one line.
std::string concealed_line(const std::vector<std::string>& command);
std::string concealed_script(const std::string& script, const std::string& folder = ".");
// Of a program or a job.
std::string concealed_name(std::string_view name);

}  // namespace hangdog::supervisor
