#include "recorder/loading.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <sys/stat.h>
#include <sys/utsname.h>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recorder/containers.hpp"
#include "recorder/layout.hpp"
#include "recorder/libc_names.hpp"
#include "recorder/linking.hpp"

namespace hangdog::recorder {
namespace {

constinit volatile ErrorNote error_note;

// The job's first processes may come before the agent listens. Yama lets in the descendants of whom we name, and on the
// first node the agent is the supervisor's child.
void admit_supervisor(const char* address) {
  utsname node{};
  struct stat pids {};
  if (uname(&node) != 0 || stat("/proc/self/ns/pid", &pids) != 0) return;
  char here[sizeof node.nodename + 32];
  snprintf(here, sizeof here, "@%.*s@%lu", static_cast<int>(strcspn(node.nodename, ".")), node.nodename, pids.st_ino);
  const char* place = strchr(address, '@');
  if (!place || strcmp(place, here) != 0) return;
  unsigned long pid = 0;
  for (const char* digit = address; digit != place; ++digit) pid = pid * 10 + (*digit - '0');
  prctl(PR_SET_PTRACER, pid, 0, 0, 0);
}

[[gnu::constructor]] void on_load(int count, char** words) {
  const int saved = errno;
  wrap_mpi();
  settle_the_libc_names();
  start_noting_alarms();
  start_noting_children();
  start_following_the_group();
  error_note.address = reinterpret_cast<uint64_t>(&errno);
  follow_into_container(count, words);
  show_the_plain_preload();
  if (const char* supervisor = getenv("HANGDOG_GRANT_PTRACE"); supervisor && !greet_agent())
    admit_supervisor(supervisor);
  errno = saved;
}

}  // namespace

bool greet_agent() {
  const char* mark = getenv("HANGDOG_MARK");
  if (!mark) return false;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "hangdog-%s", mark);
  if (length >= sizeof address.sun_path - 1) return false;
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (fd < 0) return false;
  ucred agent{};
  socklen_t size = sizeof agent;
  const bool is_there =
      connect(fd, reinterpret_cast<sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + 1 + length) == 0 &&
      getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &agent, &size) == 0 && agent.uid == geteuid() && agent.pid > 0;
  if (is_there) prctl(PR_SET_PTRACER, agent.pid, 0, 0, 0);
  close(fd);
  return is_there;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)

// The start-up code of each library calls this hook for gprof, if anything defines it. By then all that is loaded
// with that library has been relocated, and none of the library's own code has run.
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  const int saved = errno;
  wrap_mpi();
  errno = saved;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace hangdog::recorder
