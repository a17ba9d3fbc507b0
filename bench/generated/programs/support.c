// Arguments, clocks, and the files through which a job tells the runner how far it has got.
#include "parts.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>

Arguments arguments;
pid_t forked;

void parse_arguments(int argc, char** argv) {
  REQUIRE(argc == 7);
  arguments = (Arguments){argv[1], argv[2], argv[3], argv[4], strtod(argv[5], NULL), (int)strtol(argv[6], NULL, 10)};
}

bool is(const char* text, const char* name) { return strcmp(text, name) == 0; }

void require(bool condition, const char* what) {
  if (condition) return;
  dprintf(STDERR_FILENO, "job: failed: %s: %s\n", what, strerror(errno));
  _exit(99);
}

static void touch(const char* name) { close(open(name, O_WRONLY | O_CREAT, 0644)); }

// Containers often forbid io_uring, and small kernels lack AIO or message queues.
void require_of_kernel(bool condition) {
  if (!condition && (errno == ENOSYS || errno == EPERM)) touch("unsupported");
  REQUIRE(condition);
}

// Such objects outlive a job that is killed, so the runner removes them.
void leave_for_removal(const char* kind, const char* name) {
  FILE* file = fopen("ipc", "w");
  REQUIRE(file != NULL);
  fprintf(file, "%s %s\n", kind, name);
  fclose(file);
}

void announce_wait(void) {
  dprintf(STDOUT_FILENO, "waiting in %s\n", arguments.wait);
  touch("waiting");
}

void announce_end(void) {
  dprintf(STDOUT_FILENO, "done\n");
  dprintf(STDERR_FILENO, "job: done\n");
}

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int milliseconds(void) { return (int)(arguments.seconds * 1000); }

struct timespec duration(void) {
  return (struct timespec){milliseconds() / 1000, milliseconds() % 1000 * 1000000L};
}

struct timespec deadline(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  long nanoseconds = time.tv_nsec + duration().tv_nsec;
  return (struct timespec){time.tv_sec + duration().tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

int expiring_timerfd(void) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  REQUIRE(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = duration()}, NULL) == 0);
  return timer;
}
