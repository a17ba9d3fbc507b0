// What a waker does before it wakes: sleep or work for the given time, or get stuck for good.
#include "parts.h"

#include <poll.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>

static void sleep_once(void) {
  struct timespec time = duration();
  REQUIRE(nanosleep(&time, NULL) == 0);
}

static void naps(void) {
  for (double end = now() + arguments.seconds; now() < end;) usleep(200000);
}

static void empty_poll(void) { REQUIRE(poll(NULL, 0, milliseconds()) == 0); }

static void timed_semaphore(void) {
  sem_t semaphore;
  sem_init(&semaphore, 0, 0);
  struct timespec time = deadline();
  REQUIRE(sem_timedwait(&semaphore, &time) == -1 && errno == ETIMEDOUT);
}

static void timerfd(void) {
  uint64_t expiries;
  REQUIRE(read(expiring_timerfd(), &expiries, sizeof expiries) > 0);
}

// system() would block SIGCHLD in this thread, and the signal would then interrupt the waiter.
static void sleep_command(void) {
  char seconds[16];
  snprintf(seconds, sizeof seconds, "%.2f", arguments.seconds);
  pid_t child;
  REQUIRE(posix_spawnp(&child, "sleep", NULL, NULL, (char*[]){"sleep", seconds, NULL}, environ) == 0);
  REQUIRE(waitpid(child, NULL, 0) == child);
}

static void compute(void) {
  static volatile double field[1 << 16];
  for (double end = now() + arguments.seconds; now() < end;)
    for (int i = 1; i < 1 << 16; i++) field[i] = 0.5 * (field[i - 1] + field[i]) + 1;
}

static void watch_clock(void) {
  for (double end = now() + arguments.seconds; now() < end;) continue;
}

static void lock_twice(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  pthread_mutex_lock(&mutex);
}

static void miss_wakeup(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&mutex);
  for (;;) pthread_cond_wait(&condition, &mutex);
}

static void reap_first(void) { waitpid(forked, NULL, 0); }

void stay_silent(void) {
  static const struct {
    const char* name;
    void (*run)(void);
  } silences[] = {
      {"sleep", sleep_once},      {"naps", naps},
      {"empty-poll", empty_poll}, {"timed-semaphore", timed_semaphore},
      {"timerfd", timerfd},       {"sleep-command", sleep_command},
      {"compute", compute},       {"watch-clock", watch_clock},
      {"lock-twice", lock_twice}, {"miss-wakeup", miss_wakeup},
      {"reap-first", reap_first},
  };
  for (size_t i = 0; i < sizeof silences / sizeof *silences; i++) {
    if (!is(arguments.silence, silences[i].name)) continue;
    silences[i].run();
    return;
  }
  require(false, "a known silence");
}
