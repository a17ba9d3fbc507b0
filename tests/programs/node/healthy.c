// Healthy programs that look hung for a while. Each prints "done" if nothing disturbed it.
// Usage: healthy CASE SECONDS
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int seconds;
static double began;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile sig_atomic_t flag;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int going(void) { return now() < began + seconds; }

static void expect(int condition) {
  if (!condition) exit(3);
}

static pthread_t start(void* (*work)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  return thread;
}

static void long_sleep(void) { expect(sleep(seconds) == 0); }

static void buffered_output(void) {
  static volatile double field[1 << 18];
  puts("a line that stays in the buffer");
  while (going()) {
    for (size_t index = 0; index < sizeof field / sizeof field[0]; ++index) field[index] += 1;
    usleep(2000);
  }
}

static void registers_only(void) {
  for (unsigned long x = 1; going();) {
    for (long pass = 0; pass < 200000000; ++pass) x = x * 6364136223846793005UL + 1;
    expect(x != 0);
  }
}

static void clock_wait(void) {
  while (going()) continue;
}

static void polls_for_a_file(void) {
  if (fork() == 0) {
    long_sleep();
    _exit(creat("ready", 0600) < 0);
  }
  while (access("ready", F_OK) != 0) continue;
}

static void child_works(void) {
  if (fork() == 0) {
    buffered_output();
    _exit(0);
  }
  wait(NULL);
}

static void slow_pipe(void) {
  int ends[2];
  char byte = 0;
  expect(pipe(ends) == 0);
  if (fork() == 0) {
    long_sleep();
    _exit(write(ends[1], "x", 1) != 1);
  }
  expect(read(ends[0], &byte, 1) == 1);
}

static void* lock_and_unlock(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void held_mutex(void) {
  pthread_mutex_lock(&mutex);
  const pthread_t waiter = start(lock_and_unlock);
  long_sleep();
  pthread_mutex_unlock(&mutex);
  pthread_join(waiter, NULL);
}

static void timed_self_lock(void) {
  struct timespec limit;
  clock_gettime(CLOCK_REALTIME, &limit);
  limit.tv_sec += seconds;
  pthread_mutex_lock(&mutex);
  expect(pthread_mutex_timedlock(&mutex, &limit) == ETIMEDOUT);
}

static void* wake_later(void* unused) {
  long_sleep();
  pthread_mutex_lock(&mutex);
  flag = 1;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void late_wakeup(void) {
  start(wake_later);
  pthread_mutex_lock(&mutex);
  while (!flag) pthread_cond_wait(&changed, &mutex);
}

static void held_file_lock(void) {
  const int fd = open("data", O_RDWR | O_CREAT, 0600);
  flock(fd, LOCK_EX);
  if (fork() == 0) _exit(flock(open("data", O_RDWR), LOCK_EX));
  long_sleep();
  flock(fd, LOCK_UN);
  wait(NULL);
}

static void set_flag(int number) { flag = number; }

static void alarm_ends_a_read(void) {
  const struct sigaction action = {.sa_handler = set_flag};
  int ends[2];
  char byte = 0;
  sigaction(SIGALRM, &action, NULL);
  alarm(seconds);
  expect(pipe(ends) == 0 && read(ends[0], &byte, 1) < 0 && flag);
}

static void alarm_ends_a_loop(void) {
  signal(SIGALRM, set_flag);
  alarm(seconds);
  while (!flag) continue;
}

static void alarm_beside_a_child(void) {
  const pid_t child = fork();
  while (child == 0) pthread_cond_wait(&changed, &mutex);
  signal(SIGALRM, set_flag);
  alarm(seconds);
  pause();
  kill(child, SIGKILL);
}

static void* open_gate(void* unused) {
  long_sleep();
  pthread_mutex_unlock(&mutex);
  return unused;
}

static void mutex_as_a_gate(void) {
  pthread_mutex_lock(&mutex);
  start(open_gate);
  pthread_mutex_lock(&mutex);
}

static void random_bytes(void) {
  static char bytes[16 << 20];
  while (going()) expect(getrandom(bytes, sizeof bytes, 0) == sizeof bytes);
}

static void paused_child(void) {
  const pid_t child = fork();
  if (child == 0) _exit(raise(SIGSTOP));
  long_sleep();
  kill(child, SIGCONT);
  wait(NULL);
}

// These three fail with EINTR if a thread is stopped in them.
static void* wait_in_each_call(void* unused) {
  const struct timeval moment = {0, 2000};
  const struct timespec instant = {0, 2000000};
  struct epoll_event event;
  sigset_t signals;
  int ends[2];
  char byte = 0;
  const int poller = epoll_create1(0);
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &moment, sizeof moment);
  while (going()) {
    for (const double until = now() + 0.02; now() < until;) continue;
    expect(epoll_wait(poller, &event, 1, 2) == 0);
    expect(sigtimedwait(&signals, NULL, &instant) < 0 && errno == EAGAIN);
    expect(recv(ends[0], &byte, 1, 0) < 0 && errno == EAGAIN);
  }
  return unused;
}

static void fragile_calls(void) {
  struct epoll_event event;
  const pthread_t busy = start(wait_in_each_call);
  expect(epoll_wait(epoll_create1(0), &event, 1, seconds * 1000) == 0);
  pthread_join(busy, NULL);
}

int main(int count, char** words) {
#define CASE(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(void);
  } cases[] = {CASE(long_sleep),        CASE(buffered_output), CASE(registers_only), CASE(clock_wait),
               CASE(polls_for_a_file),  CASE(child_works),     CASE(slow_pipe),      CASE(held_mutex),
               CASE(timed_self_lock),   CASE(late_wakeup),     CASE(held_file_lock), CASE(alarm_ends_a_read),
               CASE(alarm_ends_a_loop), CASE(paused_child),    CASE(fragile_calls),  CASE(alarm_beside_a_child),
               CASE(mutex_as_a_gate),   CASE(random_bytes)};
  if (count != 3) return 2;
  seconds = atoi(words[2]);
  began = now();
  for (size_t index = 0; index < sizeof cases / sizeof cases[0]; ++index) {
    if (strcmp(words[1], cases[index].name) != 0) continue;
    cases[index].run();
    puts("done");
    return 0;
  }
  return 2;
}
