// Waits on a word of memory.
#include "parts.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdio.h>
#include <sys/syscall.h>

static void init_mutex_with(int robustness, int protocol) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, page_is_shared());
  pthread_mutexattr_setrobust(&attributes, robustness);
  pthread_mutexattr_setprotocol(&attributes, protocol);
  REQUIRE(pthread_mutex_init(&page->mutex, &attributes) == 0);
}

static void init_mutex(void) { init_mutex_with(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE); }
static void init_robust(void) { init_mutex_with(PTHREAD_MUTEX_ROBUST, PTHREAD_PRIO_NONE); }
static void init_inheriting(void) { init_mutex_with(PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT); }
static bool lock(void) { return pthread_mutex_lock(&page->mutex) == 0; }
static bool outlive_owner(void) { return pthread_mutex_lock(&page->mutex) == EOWNERDEAD; }
static void hold_mutex(void) { REQUIRE(lock()); }
static void unlock(void) { pthread_mutex_unlock(&page->mutex); }

static bool lock_timed(void) {
  struct timespec time = deadline();
  return pthread_mutex_timedlock(&page->mutex, &time) == ETIMEDOUT;
}

// The waiter is its own owner, which looks like a deadlock. glibc lets any thread unlock a plain mutex.
static void close_gate(void) {
  init_mutex();
  hold_mutex();
}

static pthread_mutex_t pair[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_t rivals[2];

static void* take_both(void* first) {
  pthread_mutex_lock(first);
  pthread_barrier_wait(&page->barrier);
  pthread_mutex_lock(first == pair ? pair + 1 : pair);
  return NULL;
}

static void init_barrier(void) {
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  pthread_barrierattr_setpshared(&attributes, page_is_shared());
  pthread_barrier_init(&page->barrier, &attributes, 2);
}

static bool meet(void) { return pthread_barrier_wait(&page->barrier) != EINVAL; }
static void arrive(void) { meet(); }

static void start_rivals(void) {
  init_barrier();
  for (int i = 0; i < 2; i++) REQUIRE(pthread_create(rivals + i, NULL, take_both, pair + i) == 0);
}

static bool join_rival(void) { return pthread_join(rivals[0], NULL) == 0; }
static bool join_waker(void) { return pthread_join(waker_thread, NULL) == 0; }

static bool join_rival_timed(void) {
  struct timespec time = deadline();
  return pthread_timedjoin_np(rivals[0], NULL, &time) == ETIMEDOUT;
}

static void init_condition(void) {
  init_mutex();
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setpshared(&attributes, page_is_shared());
  pthread_cond_init(&page->condition, &attributes);
}

static bool await_condition(void) {
  hold_mutex();
  while (!page->flag) pthread_cond_wait(&page->condition, &page->mutex);
  unlock();
  return true;
}

static bool await_condition_timed(void) {
  hold_mutex();
  struct timespec time = deadline();
  int error = 0;
  while (!error) error = pthread_cond_timedwait(&page->condition, &page->mutex, &time);
  return error == ETIMEDOUT;
}

static void set_flag(void) { page->flag = 1; }

static void notify(void) {
  hold_mutex();
  set_flag();
  pthread_cond_signal(&page->condition);
  unlock();
}

static sem_t* semaphore(void) { return &page->semaphore; }
static void init_semaphore(void) { sem_init(semaphore(), page_is_shared(), 0); }
static bool take(void) { return sem_wait(semaphore()) == 0; }
static void post(void) { sem_post(semaphore()); }

static bool take_timed(void) {
  struct timespec time = deadline();
  return sem_timedwait(semaphore(), &time) == -1 && errno == ETIMEDOUT;
}

static const char* semaphore_name(void) {
  static char name[64];
  snprintf(name, sizeof name, "/hangdog-generated-%d", handles.ipc_id);
  return name;
}

static sem_t* named;

static void create_named(void) {
  handles.ipc_id = getpid();
  named = sem_open(semaphore_name(), O_CREAT | O_EXCL, 0600, 0);
  REQUIRE(named != SEM_FAILED);
  leave_for_removal("named-semaphore", semaphore_name() + 1);
}

static bool take_named(void) { return sem_wait(named) == 0; }

// An outsider opens it only now, so that until then the waiter is its only holder.
static void post_named(void) {
  sem_t* opened = sem_open(semaphore_name(), 0);
  REQUIRE(opened != SEM_FAILED && sem_post(opened) == 0);
}

static void init_rwlock(void) {
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setpshared(&attributes, page_is_shared());
  pthread_rwlock_init(&page->rwlock, &attributes);
}

static bool read_lock(void) { return pthread_rwlock_rdlock(&page->rwlock) == 0; }
static bool write_lock(void) { return pthread_rwlock_wrlock(&page->rwlock) == 0; }
static void hold_to_read(void) { REQUIRE(read_lock()); }
static void hold_to_write(void) { REQUIRE(write_lock()); }
static void release_rwlock(void) { pthread_rwlock_unlock(&page->rwlock); }

static bool write_lock_timed(void) {
  struct timespec time = deadline();
  return pthread_rwlock_timedwrlock(&page->rwlock, &time) == ETIMEDOUT;
}

static long futex(int operation, int value, const struct timespec* timeout) {
  return syscall(SYS_futex, &page->flag, operation | (page_is_shared() ? 0 : FUTEX_PRIVATE_FLAG), value, timeout);
}

static bool futex_wait(void) {
  while (!page->flag) futex(FUTEX_WAIT, 0, NULL);
  return true;
}

static bool futex_wait_timed(void) {
  struct timespec time = duration();
  return futex(FUTEX_WAIT, 0, &time) == -1 && errno == ETIMEDOUT;
}

static void futex_wake(void) {
  set_flag();
  futex(FUTEX_WAKE, 1, NULL);
}

static bool spin(void) {
  while (!page->flag) continue;
  return true;
}

static bool spin_yielding(void) {
  while (!page->flag) sched_yield();
  return true;
}

static bool check_between_naps(void) {
  while (!page->flag) usleep(100000);
  return true;
}

static void init_spinlock(void) { pthread_spin_init(&page->spinlock, page_is_shared()); }
static bool spin_lock(void) { return pthread_spin_lock(&page->spinlock) == 0; }
static void hold_spinlock(void) { REQUIRE(spin_lock()); }
static void spin_unlock(void) { pthread_spin_unlock(&page->spinlock); }

const Wait memory_waits[] = {
    {"mutex", init_mutex, hold_mutex, lock, lock_timed, unlock},
    {"inheriting-mutex", init_inheriting, hold_mutex, lock, NULL, unlock},
    {"robust-mutex", init_robust, hold_mutex, outlive_owner, NULL, NULL},
    {"mutex-gate", close_gate, NULL, lock, lock_timed, unlock},
    {"mutex-cycle", start_rivals, NULL, join_rival, join_rival_timed, NULL},
    {"join", NULL, NULL, join_waker, NULL, NULL},
    {"condition", init_condition, NULL, await_condition, await_condition_timed, notify},
    {"semaphore", init_semaphore, NULL, take, take_timed, post},
    {"named-semaphore", create_named, NULL, take_named, NULL, post_named},
    {"read-lock", init_rwlock, hold_to_write, read_lock, NULL, release_rwlock},
    {"write-lock", init_rwlock, hold_to_read, write_lock, write_lock_timed, release_rwlock},
    {"barrier", init_barrier, NULL, meet, NULL, arrive},
    {"futex", NULL, NULL, futex_wait, futex_wait_timed, futex_wake},
    {"spin", NULL, NULL, spin, NULL, set_flag},
    {"yielding-spin", NULL, NULL, spin_yielding, NULL, set_flag},
    {"spinlock", init_spinlock, hold_spinlock, spin_lock, NULL, spin_unlock},
    {"flag-between-naps", NULL, NULL, check_between_naps, NULL, set_flag},
    {NULL},
};
