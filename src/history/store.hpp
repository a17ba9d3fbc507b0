// The folder of records. Files are only ever added, each under a name of its own, so writers need no lock.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "history/record.hpp"

namespace hangdog::history {

std::string default_folder();

// Adds one file with `text`, whose newest record ended at `newest`. Throws std::system_error.
void add_file(const std::string& folder, int64_t newest, std::string_view text);

// Visits the records that ended at `since` or later, and names each file that it skips: "PATH: it is cut short".
// Throws std::system_error if the folder is there but unreadable.
std::vector<std::string> load(const std::string& folder, int64_t since,
                              const std::function<void(const Record&)>& visit);

}  // namespace hangdog::history
