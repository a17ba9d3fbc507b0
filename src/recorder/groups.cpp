// In a terminal the command would lead its process group, and under `hangdog run` it is hangdog that does. So a call
// that names the command's group, as `kill -- -$$` does, is made for hangdog's. And the command stays there if it asks
// for a group of its own, as `timeout` does, since it would otherwise lose the terminal.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recorder/groups.hpp"
#include "recorder/libc_names.hpp"
#include "recorder/loading.hpp"
#include "recorder/next_definition.hpp"

namespace hangdog::recorder {
namespace {

// The pid of `hangdog run`, if that leads a group.
constinit pid_t leader = 0;

// The file reads "812 (name) S 811 ...".
pid_t parent_of(pid_t pid) {
  char text[128] = {};
  snprintf(text, sizeof text, "/proc/%d/stat", pid);
  const int fd = open(text, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return 0;
  const ssize_t size = read(fd, text, sizeof text - 1);
  close(fd);
  const auto* name_end = size > 0 ? static_cast<const char*>(memrchr(text, ')', size)) : nullptr;
  return name_end == nullptr || name_end + strlen(") S ") >= text + size ? 0 : atoi(name_end + strlen(") S "));
}

bool is_the_command(pid_t pid) { return leader != 0 && getpgid(pid) == leader && parent_of(pid) == leader; }

// The variable also reaches other nodes, where that pid is another process's.
bool is_hangdog(pid_t pid) { return leader != 0 && pid == leader && getpgrp() == leader; }

int signal_to(pid_t target, int signal) {
  // A job that kills the other members of its group finds hangdog among them.
  if ((signal == SIGKILL || signal == SIGSTOP) && is_hangdog(target)) return 0;
  const auto send = next_definition<kill>("kill");
  const int result = send(target, signal);
  if (result == 0 || errno != ESRCH || target >= -1) return result;
  const pid_t group = group_meant_by(-target);
  return group == -target ? result : send(-group, signal);
}

int join_group(pid_t pid, pid_t group) {
  const auto is_itself = [](pid_t which) { return which == 0 || which == getpid(); };
  const bool asks_for_its_own = is_itself(pid) && is_itself(group);
  if (asks_for_its_own && is_hangdog(getppid())) return 0;
  return next_definition<setpgid>("setpgid")(pid, group > 0 && !asks_for_its_own ? group_meant_by(group) : group);
}

}  // namespace

pid_t group_meant_by(pid_t group) {
  const int saved = errno;
  const pid_t meant = is_the_command(group) ? leader : group;
  errno = saved;
  return meant;
}

void start_following_the_group() {
  next_definition<kill>("kill");
  next_definition<setpgid>("setpgid");
  if (const char* pid = getenv("HANGDOG_LEADS_THE_GROUP")) leader = atoi(pid);
}

}  // namespace hangdog::recorder

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] int hangdog_kill(pid_t target, int signal) noexcept {
  return hangdog::recorder::signal_to(target, signal);
}
EXPORT_FOR_CALLERS_OF_LIBC(hangdog_kill, kill);

extern "C" [[gnu::visibility("default")]] int killpg(pid_t group, int signal) noexcept {
  if (group >= 0) return hangdog::recorder::signal_to(-group, signal);
  errno = EINVAL;
  return -1;
}

extern "C" [[gnu::visibility("default")]] int setpgid(pid_t pid, pid_t group) noexcept {
  return hangdog::recorder::join_group(pid, group);
}

extern "C" [[gnu::visibility("default")]] int setpgrp() noexcept { return hangdog::recorder::join_group(0, 0); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
