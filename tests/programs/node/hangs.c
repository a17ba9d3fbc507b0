// Ways to hang without MPI. Usage: hangs CASE [PATH]
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* path;
static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

static void rhythm(void) {
  static int step;
  for (int left = 12; left > 0; --left) {
    printf("step %d\n", step++);
    usleep(60000);
  }
}

static void* take_both(void* reversed) {
  pthread_mutex_lock(reversed ? &second : &first);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(reversed ? &first : &second);  // MUTEX_CYCLE
  return NULL;
}

static pthread_t start(void* (*work)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, argument);
  return thread;
}

static void mutex_cycle(void) {
  start(take_both, NULL);
  pthread_join(start(take_both, &second), NULL);
}

static void mutex_cycle_beside_work(void) {
  start(take_both, NULL);
  start(take_both, &second);
  while (access("finish", F_OK) != 0) rhythm();
}

static void* lock_and_leave(void* mutex) {
  pthread_mutex_lock(mutex);
  return NULL;
}

static void abandoned_mutex(void) {
  pthread_join(start(lock_and_leave, &first), NULL);
  pthread_mutex_lock(&first);  // ABANDONED_MUTEX
}

static void lost_wakeup(void) {
  static pthread_cond_t ready = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&first);
  for (;;) pthread_cond_wait(&ready, &first);  // LOST_WAKEUP
}

static void own_file_lock(void) {
  flock(open("data", O_RDWR | O_CREAT, 0600), LOCK_EX);
  if (fork() == 0) flock(open("data", O_RDWR), LOCK_EX);  // OWN_FILE_LOCK
  wait(NULL);
}

static void file_lock(void) {
  flock(open(path, O_RDWR), LOCK_EX);  // FOREIGN_FILE_LOCK
  puts("got it");
}

static void lock_file(void) {
  while (access("cache.lock", F_OK) == 0) usleep(100000);  // LOCK_FILE
}

static void full_pipe(void) {
  static const char block[4096];
  int ends[2];
  if (pipe(ends) != 0) return;
  if (fork() == 0) {
    while (write(ends[1], block, sizeof block) > 0) continue;  // FULL_PIPE
  }
  wait(NULL);
}

static void unclosed_pipe(void) {
  int ends[2];
  char byte = 0;
  if (pipe(ends) == 0 && read(ends[0], &byte, 1) > 0) puts("read");  // UNCLOSED_PIPE
}

static void standard_input(void) {
  if (getchar() != EOF) puts("read");  // STANDARD_INPUT
}

static void fixed_point(void) {
  volatile float x = 1e8F;
  while (x < 2e8F) x += 1;  // FIXED_POINT
}

static void never_converges(void) {
  rhythm();
  volatile double target = -2;
  double x = sqrt(target);
  for (volatile long pass = 0; !(fabs(x * x - target) < 1e-9); ++pass) x = (x + target / x) / 2;  // NEVER_CONVERGES
}

static void heavy_step(void) {
  enum { size = 1 << 20 };
  static volatile double field[size];
  rhythm();
  while (access("light-steps", F_OK) == 0) rhythm();
  for (long pass = 0;; ++pass) field[pass % size] += 1;  // HEAVY_STEP
}

static void keeps_printing(void) {
  for (int step = 0;; step += step < 5, usleep(50000)) printf("step %d: retrying\n", step);
}

static void stopped_child(void) {
  if (fork() == 0) raise(SIGSTOP);  // STOPPED_CHILD
  wait(NULL);
}

static void fork_after_openmp(void) {
  static volatile int sum;
#pragma omp parallel num_threads(2)
  sum += 1;
  if (fork() == 0) {
#pragma omp parallel num_threads(2)
    sum += 1;
  }
  wait(NULL);
}

static void writes(void) {
  const int fd = open(path, O_WRONLY | O_CREAT, 0600);
  puts("open");
  while (access("finish", F_OK) != 0 && write(fd, "result\n", 7) > 0) usleep(20000);  // WRITES
  puts("done");
}

static void* write_under_lock(void* mutex) {
  pthread_mutex_lock(mutex);
  pthread_barrier_wait(&both_hold_one);
  writes();
  return NULL;
}

static void mutex_behind_a_file(void) {
  start(write_under_lock, &first);
  pthread_barrier_wait(&both_hold_one);
  pthread_mutex_lock(&first);
}

static void segfault(void) {
  fputs("ERROR: negative volume in cell 7\n", stderr);
  raise(SIGSEGV);
}

static void* idle(void* mutex) {
  pthread_mutex_lock(mutex);
  return NULL;
}

static void many_threads(void) {
  pthread_mutex_lock(&second);
  for (int count = 0; count < 1000; ++count) start(idle, &second);
  lost_wakeup();
}

static int descend(volatile int depth) {
  if (depth == 0) lost_wakeup();
  return depth < 0 ? 0 : descend(depth - 1) + depth;
}

static void deep_stack(void) { descend(100000); }

int main(int count, char** words) {
#define CASE(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {CASE(mutex_cycle),     CASE(mutex_cycle_beside_work),
               CASE(abandoned_mutex), CASE(lost_wakeup),
               CASE(own_file_lock),   CASE(file_lock),
               CASE(lock_file),       CASE(full_pipe),
               CASE(unclosed_pipe),   CASE(standard_input),
               CASE(fixed_point),     CASE(never_converges),
               CASE(heavy_step),      CASE(keeps_printing),
               CASE(stopped_child),   CASE(fork_after_openmp),
               CASE(writes),          CASE(mutex_behind_a_file),
               CASE(segfault),        CASE(many_threads),
               CASE(deep_stack)};
  setvbuf(stdout, NULL, _IOLBF, 0);
  path = words[count - 1];
  pthread_barrier_init(&both_hold_one, NULL, 2);
  for (size_t index = 0; count > 1 && index < sizeof cases / sizeof cases[0]; ++index) {
    if (strcmp(words[1], cases[index].name) != 0) continue;
    cases[index].run();
    return 0;
  }
  return 2;
}
