// Notes when the process's alarm goes off, which the kernel tells nobody else. With no handler it ends any wait.
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <ctime>

#include "recorder/layout.hpp"
#include "recorder/libc_names.hpp"
#include "recorder/loading.hpp"
#include "recorder/next_definition.hpp"

namespace hangdog::recorder {
namespace {

constinit volatile AlarmNote alarm_note;

// It may be a profiler's, but nothing shows that its handler will not end the program.
bool has_a_cpu_budget() {
  const auto is_set = [](int which) {
    itimerval timer{};
    return getitimer(which, &timer) == 0 && timerisset(&timer.it_value);
  };
  return is_set(ITIMER_VIRTUAL) || is_set(ITIMER_PROF);
}

void note_alarm() {
  const int saved = errno;
  itimerval timer{};
  timespec now{};
  const bool is_set = getitimer(ITIMER_REAL, &timer) == 0 && timerisset(&timer.it_value);
  if (is_set) clock_gettime(CLOCK_MONOTONIC, &now);
  alarm_note.due = has_a_cpu_budget() ? INT32_MAX : is_set ? now.tv_sec + timer.it_value.tv_sec + 2 : 0;
  errno = saved;
}

}  // namespace

void start_noting_alarms() {
  next_definition<alarm>("alarm");
  next_definition<setitimer>("setitimer");
  note_alarm();
}

bool has_noted_an_alarm() { return alarm_note.due != 0; }

}  // namespace hangdog::recorder

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::visibility("default")]] unsigned hangdog_alarm(unsigned seconds) noexcept {
  const unsigned left = hangdog::recorder::next_definition<alarm>("alarm")(seconds);
  hangdog::recorder::note_alarm();
  return left;
}
EXPORT_FOR_CALLERS_OF_LIBC(hangdog_alarm, alarm);

extern "C" [[gnu::visibility("default")]] int setitimer(int which, const itimerval* value, itimerval* old) noexcept {
  const int result = hangdog::recorder::next_definition<setitimer>("setitimer")(which, value, old);
  hangdog::recorder::note_alarm();
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
