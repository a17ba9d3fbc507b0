// Sets a waiter and its waker going. A waker such as "child:HUP" sends that signal, and the waiter's handler wakes.
#include "parts.h"

#include <sys/mman.h>
#include <sys/wait.h>

pthread_t waker_thread;
static int ready[2];

static bool waker_is(const char* name) {
  return strcspn(arguments.waker, ":") == strlen(name) && strncmp(arguments.waker, name, strlen(name)) == 0;
}

static int waking_signal(void) {
  const char* name = strchr(arguments.waker, ':');
  if (!name) return 0;
  if (is(name, ":HUP")) return SIGHUP;
  if (is(name, ":USR1")) return SIGUSR1;
  if (is(name, ":USR2")) return SIGUSR2;
  if (is(name, ":XCPU")) return SIGXCPU;
  REQUIRE(is(name, ":RTMIN"));
  return SIGRTMIN;
}

static void call(void (*step)(void)) {
  if (step) step();
}

void wake_after_silence(void) {
  stay_silent();
  if (waking_signal())
    REQUIRE(kill(handles.waiter, waking_signal()) == 0);
  else
    call(chosen_wait()->wake);
}

static void* be_waker(void* unused) {
  call(chosen_wait()->hold);
  REQUIRE(write(ready[1], "", 1) == 1);
  close(ready[1]);
  wake_after_silence();
  return NULL;
}

static void await_waker(void) {
  char byte;
  while (read(ready[0], &byte, 1) != 1) REQUIRE(signal_was_handled());
  close(ready[0]);
}

// Only the job's own signal excuses EINTR. Any other interruption is harm done by looking.
static void be_waiter(bool (*wait)(void)) {
  announce_wait();
  while (!wait()) require(errno == EINTR && signal_was_handled(), arguments.wait);
}

static void give_away_waker_fd(void) {
  if (handles.waker_fd >= 0 && !waking_signal()) close(handles.waker_fd);
}

static void wait_across_fork(bool child_wakes) {
  REQUIRE(pipe(ready) == 0 && (forked = fork()) >= 0);
  if (child_wakes == (forked == 0)) {
    if (!child_wakes) handles.waiter = forked;
    close(ready[0]);
    be_waker(NULL);
  } else {
    close(ready[1]);
    give_away_waker_fd();
    await_waker();
    be_waiter(chosen_wait()->wait);
  }
  if (forked == 0) _exit(0);
  int status = 0;
  while (waitpid(forked, &status, 0) == -1 && errno == EINTR) continue;
  REQUIRE(status == 0);
}

// Once this thread is gone, nothing is left that would release what it holds.
static void* hold_and_leave(void* unused) {
  call(chosen_wait()->hold);
  return NULL;
}

void wait_to_be_woken(void) {
  const Wait* wait = chosen_wait();
  handles.waiter = getpid();
  if (waker_is("outsider") && page_is_shared()) {
    handles.page_fd = memfd_create("page", 0);
    REQUIRE(ftruncate(handles.page_fd, sizeof *page) == 0);
  }
  map_page();
  call(wait->prepare);
  if (waking_signal()) wake_on(waking_signal());

  if (waker_is("itself")) {
    announce_wait();
    stay_silent();
  } else if (waker_is("thread")) {
    REQUIRE(pipe(ready) == 0 && pthread_create(&waker_thread, NULL, be_waker, NULL) == 0);
    await_waker();
    be_waiter(wait->wait);
  } else if (waker_is("child") || waker_is("parent")) {
    wait_across_fork(waker_is("child"));
  } else if (waker_is("outsider")) {
    hand_to_outsider();
    give_away_waker_fd();
    be_waiter(wait->wait);
  } else {
    if (wait->hold) {
      REQUIRE(pthread_create(&waker_thread, NULL, hold_and_leave, NULL) == 0);
      pthread_join(waker_thread, NULL);
    }
    REQUIRE(waker_is("nobody") || waker_is("timeout") || start_timer());
    be_waiter(waker_is("timeout") ? wait->timed : wait->wait);
  }
}
