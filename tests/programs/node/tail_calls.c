// A side thread whose last act is a long wait in a library. Built with -O2, it has no frame of its own there.
// Usage: tail_calls event_loop|openmp [SECONDS]. Without a time it waits for ever.
#include <event2/event.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static sem_t done;
static struct timespec deadline;

static void on_event(evutil_socket_t fd, short what, void* unused) { sem_post(&done); }

// Its result is not used, and the cast lets the library's loop be the thread's first frame.
static void* (*const dispatch)(void*) = (void* (*)(void*))(void (*)(void))event_base_dispatch;

static void wait_for_an_event(int seconds) {
  int own_pipe[2];
  if (pipe(own_pipe) != 0) exit(2);
  struct event_base* base = event_base_new();
  const struct timeval limit = {seconds, 0};
  event_base_once(base, own_pipe[0], EV_READ, on_event, NULL, seconds > 0 ? &limit : NULL);
  pthread_t loop;
  pthread_create(&loop, NULL, dispatch, base);
  sem_wait(&done);
}

static void wait_in_a_team(int seconds) {
  deadline.tv_sec = time(NULL) + seconds;
  if (seconds > 0) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) sem_timedwait(&done, &deadline);
  } else {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) sem_wait(&done);
  }
}

int main(int argc, char** argv) {
  const int seconds = argc > 2 ? atoi(argv[2]) : 0;
  sem_init(&done, 0, 0);
  (strcmp(argv[1], "openmp") == 0 ? wait_in_a_team : wait_for_an_event)(seconds);
  puts("done");
}
