// The parts of a generated job. Each program takes: WAIT WAKER SILENCE COMPANION SECONDS STATUS
#pragma once
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) require(condition, #condition)

typedef struct {
  const char *wait, *waker, *silence, *companion;
  double seconds;
  int status;
} Arguments;

// The waiter calls `prepare`; the waker `hold`; the waiter `wait` or `timed`; and the waker `wake`. Any may be null.
// A wait returns whether it ended as it should, and leaves the reason in errno if not.
typedef struct {
  const char* name;
  void (*prepare)(void);
  void (*hold)(void);
  bool (*wait)(void);
  bool (*timed)(void);
  void (*wake)(void);
} Wait;

typedef struct {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  pthread_rwlock_t rwlock;
  pthread_barrier_t barrier;
  pthread_spinlock_t spinlock;
  sem_t semaphore;
  volatile int flag;
} Page;

// What a waker in another process needs. A descriptor that is not in use is -1.
typedef struct {
  pid_t waiter;
  int ipc_id;
  int waiter_fd, waker_fd, page_fd;
} Handles;

extern Arguments arguments;
extern Handles handles;
extern Page* page;
extern pthread_t waker_thread;
extern pid_t forked;
extern const Wait memory_waits[], descriptor_waits[], process_waits[];

// support.c
void parse_arguments(int argc, char** argv);
bool is(const char* text, const char* name);
void require(bool condition, const char* what);
void require_of_kernel(bool condition);
void leave_for_removal(const char* kind, const char* name);
void announce_wait(void);
void announce_end(void);
double now(void);
int milliseconds(void);
struct timespec duration(void);
struct timespec deadline(void);
int expiring_timerfd(void);

// silences.c
void stay_silent(void);

// companions.c
void start_companion(void);

// waits.c
const Wait* chosen_wait(void);
bool page_is_shared(void);
void map_page(void);

// wakers.c
void wait_to_be_woken(void);
void wake_after_silence(void);

// timers.c
bool start_timer(void);
void wake_on(int signal_number);
bool signal_was_handled(void);

// handover.c
void hand_to_outsider(void);
int take_from_job(void);
