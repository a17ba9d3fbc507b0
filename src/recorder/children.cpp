// Notes how a child ended that a side thread has collected. A pool of Python's does that at once, and tells nobody.
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "recorder/groups.hpp"
#include "recorder/layout.hpp"
#include "recorder/loading.hpp"
#include "recorder/next_definition.hpp"

namespace hangdog::recorder {
namespace {

constinit volatile ChildNote child_note;

void note_child(pid_t child, int status) {
  const auto collector = static_cast<pid_t>(syscall(SYS_gettid));
  if (collector == getpid() || !(WIFSIGNALED(status) || WIFEXITED(status))) return;
  child_note.pid = child;
  child_note.status = status;
  child_note.collector = collector;
}

}  // namespace

void start_noting_children() { next_definition<waitpid>("waitpid"); }

}  // namespace hangdog::recorder

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] pid_t waitpid(pid_t wanted, int* status, int options) {
  const auto next = hangdog::recorder::next_definition<waitpid>("waitpid");
  if (wanted < -1) wanted = -hangdog::recorder::group_meant_by(-wanted);
  // A call that waits leaves no frame of ours on the stack.
  if ((options & WNOHANG) == 0 || status == nullptr) return next(wanted, status, options);
  const pid_t child = next(wanted, status, options);
  if (child > 0 && *status != 0) hangdog::recorder::note_child(child, *status);
  return child;
}
