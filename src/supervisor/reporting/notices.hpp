// Report folders under HANGDOG_HOME. Without --out, reports go there while the command runs, since a new folder in the
// job's own could change what the job does.
#pragma once

#include <string>

namespace hangdog::supervisor {

// Makes one, and drops the oldest to stay within bounds. Throws std::runtime_error.
std::string new_folder_for_notices(std::string job);

}  // namespace hangdog::supervisor
