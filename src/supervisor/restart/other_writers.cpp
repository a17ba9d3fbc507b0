#include "supervisor/restart/other_writers.hpp"

#include <fcntl.h>

#include "probe/descriptors.hpp"
#include "probe/proc.hpp"

namespace hangdog::supervisor {

std::map<std::string, bool> files_of_other_writers() {
  std::map<std::string, bool> files;
  for (const model::Pid pid : probe::list_processes()) {
    if (!probe::is_ours(pid)) continue;
    for (const auto& [fd, path] : probe::open_descriptors(pid)) {
      const int flags = path.starts_with('/') ? probe::open_flags_in(probe::fdinfo_of(pid, fd)) : O_RDONLY;
      if ((flags & O_ACCMODE) != O_RDONLY) files.try_emplace(path, true).first->second &= (flags & O_APPEND) != 0;
    }
  }
  return files;
}

}  // namespace hangdog::supervisor
