#include "sys/children.hpp"

#include <sys/wait.h>

#include <csignal>

namespace hangdog::sys {

sighandler_t keep_statuses_of_children() {
  static const sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
  return inherited;
}

void Children::collect() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (const auto expected = statuses_.find(pid); expected != statuses_.end() && !expected->second)
      expected->second = status;
  }
}

std::optional<int> Children::status(pid_t pid) const {
  const auto found = statuses_.find(pid);
  return found == statuses_.end() ? std::nullopt : found->second;
}

void Children::await(pid_t pid, Seconds limit) {
  const Instant deadline = now() + limit;
  for (collect(); !status(pid) && now() < deadline; collect()) sleep_for(between_checks_of_a_child);
}

void Children::dismiss(pid_t pid, int signal) {
  if (statuses_.contains(pid) && !status(pid) && kill(-pid, signal) != 0) kill(pid, signal);
  statuses_.erase(pid);
}

}  // namespace hangdog::sys
