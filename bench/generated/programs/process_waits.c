// Waits for a child, for a signal, and on System V's objects.
#include "parts.h"

#include <poll.h>
#include <stdio.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static bool reap(void) { return waitpid(forked, NULL, 0) == forked; }
static bool reap_by_id(void) { return waitid(P_PID, forked, &(siginfo_t){0}, WEXITED) == 0; }

static bool poll_pidfd(void) {
  int fd = (int)syscall(SYS_pidfd_open, forked, 0);
  require_of_kernel(fd >= 0);
  return poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1;
}

static void set_flag(void) { page->flag = 1; }

static bool pause_for_flag(void) {
  while (!page->flag) pause();
  return true;
}

static bool suspend_for_flag(void) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  while (!page->flag) sigsuspend(&before);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return true;
}

static sigset_t awaited;

static void block_signal(void) {
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &awaited, NULL);
}

static bool take_signal(void) { return sigwait(&awaited, &(int){0}) == 0; }
static void send_signal(void) { REQUIRE(kill(handles.waiter, SIGUSR1) == 0); }

static bool take_signal_timed(void) {
  struct timespec time = duration();
  return sigtimedwait(&awaited, NULL, &time) == -1 && errno == EAGAIN;
}

static bool read_signal(void) {
  struct signalfd_siginfo signal;
  return read(signalfd(-1, &awaited, 0), &signal, sizeof signal) > 0;
}

static bool stop(void) { return raise(SIGSTOP) == 0; }

static bool waiter_is_stopped(void) {
  char path[32], state = 0;
  snprintf(path, sizeof path, "/proc/%d/stat", handles.waiter);
  FILE* file = fopen(path, "r");
  REQUIRE(file != NULL && fscanf(file, "%*d %*s %c", &state) == 1);
  fclose(file);
  return state == 'T';
}

// A SIGCONT that came before the stop would be lost.
static void resume(void) {
  while (!waiter_is_stopped()) usleep(10000);
  kill(handles.waiter, SIGCONT);
}

static void use_ipc(const char* kind, int id) {
  require_of_kernel(id >= 0);
  handles.ipc_id = id;
  char name[16];
  snprintf(name, sizeof name, "%d", id);
  leave_for_removal(kind, name);
}

static void make_semaphore(void) { use_ipc("semaphore-id", semget(IPC_PRIVATE, 1, 0600)); }
static bool lower(void) { return semop(handles.ipc_id, &(struct sembuf){0, -1, 0}, 1) == 0; }
static void lift(void) { REQUIRE(semop(handles.ipc_id, &(struct sembuf){0, 1, 0}, 1) == 0); }

static bool lower_timed(void) {
  struct timespec time = duration();
  return semtimedop(handles.ipc_id, &(struct sembuf){0, -1, 0}, 1, &time) == -1 && errno == EAGAIN;
}

static void make_queue(void) { use_ipc("queue-id", msgget(IPC_PRIVATE, 0600)); }
static bool dequeue(void) { return msgrcv(handles.ipc_id, &(struct msgbuf){0}, 1, 0, 0) == 1; }
static void enqueue(void) { REQUIRE(msgsnd(handles.ipc_id, &(struct msgbuf){.mtype = 1}, 1, 0) == 0); }

const Wait process_waits[] = {
    {"silent-work", NULL, NULL, NULL, NULL, NULL},
    {"waitpid", NULL, NULL, reap, NULL, NULL},
    {"waitid", NULL, NULL, reap_by_id, NULL, NULL},
    {"pidfd", NULL, NULL, poll_pidfd, NULL, NULL},
    {"pause", NULL, NULL, pause_for_flag, NULL, set_flag},
    {"sigsuspend", NULL, NULL, suspend_for_flag, NULL, set_flag},
    {"sigwait", block_signal, NULL, take_signal, take_signal_timed, send_signal},
    {"signalfd", block_signal, NULL, read_signal, NULL, send_signal},
    {"stop", NULL, NULL, stop, NULL, resume},
    {"sysv-semaphore", make_semaphore, NULL, lower, lower_timed, lift},
    {"sysv-queue", make_queue, NULL, dequeue, NULL, enqueue},
    {NULL},
};
