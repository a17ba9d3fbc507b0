// Makes one kind of system call over and over, and exits at the first that fails or moves too few bytes.
// Usage: calls KIND WAIT_MICROSECONDS WORK_MICROSECONDS
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static char bulk[8 << 20];
static long wait_for;
static int ends[2];

static long microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int call_epoll(void) {
  struct epoll_event event;
  return epoll_wait(ends[0], &event, 1, (int)((wait_for + 999) / 1000)) == 0;
}

static int call_sigtimedwait(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR2);
  const struct timespec limit = {wait_for / 1000000, wait_for % 1000000 * 1000};
  return sigtimedwait(&set, NULL, &limit) < 0 && errno == EAGAIN;
}

static int call_recv(void) { return recv(ends[0], bulk, 1, 0) < 0 && errno == EAGAIN; }
static int call_write(void) { return write(ends[1], bulk, sizeof bulk) == sizeof bulk; }
static int call_send(void) { return send(ends[1], bulk, sizeof bulk, 0) == sizeof bulk; }

static void start_reader(void) {
  if (fork() != 0) return;
  close(ends[1]);
  while (read(ends[0], bulk, 1 << 16) > 0) continue;
  _exit(0);
}

int main(int count, char** words) {
  if (count != 4) return 2;
  const char* kind = words[1];
  wait_for = atol(words[2]);
  const long work_for = atol(words[3]);
  int (*call)(void) = call_sigtimedwait;
  if (strcmp(kind, "epoll_wait") == 0) {
    ends[0] = epoll_create1(0);
    call = call_epoll;
  } else if (strcmp(kind, "recv") == 0) {
    const struct timeval limit = {wait_for / 1000000, wait_for % 1000000};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    call = call_recv;
  } else if (strcmp(kind, "write") == 0 && pipe(ends) == 0) {
    start_reader();
    call = call_write;
  } else if (strcmp(kind, "send") == 0) {
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    start_reader();
    call = call_send;
  }
  if (call == call_write || call == call_send) call();
  dprintf(1, "ready\n");
  while (call()) {
    for (const long until = microseconds() + work_for; microseconds() < until;) continue;
  }
  perror(kind);
  return 1;
}
