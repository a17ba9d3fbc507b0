// Idle threads and children, which take no part in the wait and change no job's truth.
#include "parts.h"

#include <sys/socket.h>

static void* await_work(void* unused) {
  static sem_t work;
  sem_init(&work, 0, 0);
  for (;;) sem_wait(&work);
}

static void start_idle_thread(void) {
  // The thread is born with signals blocked, or it could take one that the waiter is about to block and await.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  pthread_t thread;
  REQUIRE(pthread_create(&thread, NULL, await_work, NULL) == 0);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void start_idle_child(void) {
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  pid_t child = fork();
  REQUIRE(child >= 0);
  close(ends[child == 0]);
  if (child > 0) return;
  char order;
  _exit(read(ends[0], &order, 1) != 0);
}

void start_companion(void) {
  if (is(arguments.companion, "idle-thread")) start_idle_thread();
  if (is(arguments.companion, "idle-child")) start_idle_child();
}
