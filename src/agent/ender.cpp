#include "agent/ender.hpp"

#include <sys/ptrace.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace hangdog::agent {
namespace {

using model::Seconds;

// xargs starts nothing more once a child has died of a signal, so that child is made to exit instead.
void make_exit(model::Pid pid) {
  // On a thread of its own, whose end lets go of a process that never stopped.
  sys::finishes_within(Seconds(1), [pid] {
    constexpr int timed_out = 124;
    kill(pid, SIGCONT);
    if (ptrace(PTRACE_SEIZE, pid, 0, 0) != 0 || ptrace(PTRACE_INTERRUPT, pid, 0, 0) != 0) return;
    for (int tries = 0; tries < 500 && waitpid(pid, nullptr, __WALL | WNOHANG) != pid; ++tries)
      sys::sleep_for(Seconds(0.001));
    if (point_at_exit(pid, timed_out)) ptrace(PTRACE_DETACH, pid, 0, 0);
  });
}

class Ender {
 public:
  Ender(Members& members, const std::optional<std::string>& task) : members_(members), task_(task) {}

  // Oldest first, so that a script is gone before it can start its next step.
  std::vector<const Member*> left(bool thorough = false) {
    members_.discover(thorough);
    members_.refresh_all();
    std::vector<const Member*> found;
    for (const auto& entry : members_.all()) {
      if (!task_ || entry.second.identity.part.task == *task_) found.push_back(&entry.second);
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const auto* a, const auto* b) { return a->stat.started < b->stat.started; });
    return found;
  }

  void await(Seconds limit, int signal) {
    const sys::Instant deadline = sys::now() + limit;
    for (auto found = left(); !found.empty() && sys::now() < deadline; found = left()) {
      for (const Member* member : found) kill(member->pid, signal);
      sys::sleep_for(Seconds(0.02));
    }
  }

 private:
  Members& members_;
  const std::optional<std::string>& task_;
};

}  // namespace

std::vector<model::Pid> end_processes(Members& members, const std::optional<std::string>& task) {
  Ender ender(members, task);
  // First SIGTERM, on which launchers remove their shared memory and cancel their steps.
  for (const Member* member : ender.left(true)) {
    if (task && member->heads_task == model::Farm::xargs) {
      make_exit(member->pid);
      continue;
    }
    kill(member->pid, SIGTERM);
    kill(member->pid, SIGCONT);
  }
  ender.await(Seconds(1.5), 0);
  ender.await(Seconds(1), SIGKILL);
  std::vector<model::Pid> survivors;
  for (const Member* member : ender.left()) survivors.push_back(member->pid);
  return survivors;
}

}  // namespace hangdog::agent
