// Collects the children of this process, and keeps the statuses that someone will ask for.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>

#include "sys/deadline.hpp"

namespace hangdog::sys {

// While SIGCHLD is ignored, the kernel throws the statuses of children away. The first call ends that. Returns what
// this process had inherited.
sighandler_t keep_statuses_of_children();

class Children {
 public:
  void expect(pid_t pid) { statuses_[pid].reset(); }
  void collect();
  // As wait() gives it; nothing while the child runs.
  std::optional<int> status(pid_t pid) const;
  // For at most `limit`, since a child on a dead mount may never end.
  void await(pid_t pid, Seconds limit);
  // Sends it to the child's process group if the child still runs, and forgets the child.
  void dismiss(pid_t pid, int signal);

 private:
  std::map<pid_t, std::optional<int>> statuses_;
};

}  // namespace hangdog::sys
