// Files that are being written on this node between two attempts, and so not by the job: by the `tee` that takes its
// output, or by another job in the same folder.
#pragma once

#include <map>
#include <string>

namespace hangdog::supervisor {

// Each file's path, and whether all who have it open append to it. It asks no file server.
std::map<std::string, bool> files_of_other_writers();

}  // namespace hangdog::supervisor
