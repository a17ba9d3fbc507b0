// Wakers that live in the kernel: timers, limits and completions. Also the handler through which signals wake.
#include "parts.h"

#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <poll.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>

static void (*wake)(void);
static volatile sig_atomic_t handled;

bool signal_was_handled(void) { return handled; }

static void on_signal(int number) {
  int error = errno;
  handled = 1;
  wake();  // NOLINT(bugprone-signal-handler): the table pairs signals only with wakes that are safe here
  errno = error;
}

static void give_up(void) {
  static const char message[] = "gave up\n";
  _exit(write(STDOUT_FILENO, message, sizeof message - 1) > 0 ? arguments.status : 99);
}

static void handle(int number, void (*action)(void)) {
  wake = action;
  REQUIRE(sigaction(number, &(struct sigaction){.sa_handler = on_signal}, NULL) == 0);
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, number);
  pthread_sigmask(SIG_UNBLOCK, &set, NULL);
}

void wake_on(int signal_number) { handle(signal_number, chosen_wait()->wake); }

static int whole_seconds(void) { return (milliseconds() + 999) / 1000; }

static void set_alarm(void) {
  wake_on(SIGALRM);
  alarm(whole_seconds());
}

static void set_alarm_to_exit(void) {
  handle(SIGALRM, give_up);
  alarm(whole_seconds());
}

static void set_interval_timer(int which, int number, int time) {
  wake_on(number);
  REQUIRE(setitimer(which, &(struct itimerval){.it_value = {time / 1000, time % 1000 * 1000}}, NULL) == 0);
}

static void set_real_timer(void) { set_interval_timer(ITIMER_REAL, SIGALRM, milliseconds()); }

// Half the time, since a spinning job gets about half a CPU beside the others.
static void set_cpu_timer(void) { set_interval_timer(ITIMER_VIRTUAL, SIGVTALRM, milliseconds() / 2); }

static void set_cpu_limit(void) {
  wake_on(SIGXCPU);
  struct rlimit limit;
  getrlimit(RLIMIT_CPU, &limit);
  limit.rlim_cur = (whole_seconds() + 1) / 2;
  REQUIRE(setrlimit(RLIMIT_CPU, &limit) == 0);
}

static void create_timer(struct sigevent event) {
  timer_t timer;
  REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value = duration()}, NULL) == 0);
}

static void set_posix_timer(void) {
  wake_on(SIGRTMIN);
  create_timer((struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN});
}

static void on_expiry(union sigval unused) { chosen_wait()->wake(); }

static void set_thread_timer(void) {
  create_timer((struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_expiry});
}

static void submit_to_io_uring(void) {
  struct io_uring_params parameters = {0};
  int ring = (int)syscall(SYS_io_uring_setup, 4, &parameters);
  require_of_kernel(ring >= 0);
  char* queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* entry = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  REQUIRE(queue != MAP_FAILED && entry != MAP_FAILED);
  struct timespec time = duration();
  *entry = (struct io_uring_sqe){.opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)&time, .len = 1};
  *(unsigned*)(queue + parameters.sq_off.tail) = 1;
  REQUIRE(syscall(SYS_io_uring_register, ring, IORING_REGISTER_EVENTFD, &handles.waiter_fd, 1) == 0);
  REQUIRE(syscall(SYS_io_uring_enter, ring, 1, 0, 0, NULL, 0) == 1);
  // The completion interrupts a wait as a signal would.
  handled = 1;
}

// The poll of a timer stands for a slow read.
static void submit_to_aio(void) {
  aio_context_t context = 0;
  require_of_kernel(syscall(SYS_io_setup, 1, &context) == 0);
  static struct iocb request = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = POLLIN, .aio_flags = IOCB_FLAG_RESFD};
  request.aio_fildes = expiring_timerfd();
  request.aio_resfd = handles.waiter_fd;
  REQUIRE(syscall(SYS_io_submit, context, 1, &(struct iocb*){&request}) == 1);
}

bool start_timer(void) {
  static const struct {
    const char* name;
    void (*start)(void);
  } timers[] = {
      {"alarm", set_alarm},
      {"alarm-exit", set_alarm_to_exit},
      {"itimer", set_real_timer},
      {"cpu-timer", set_cpu_timer},
      {"cpu-limit", set_cpu_limit},
      {"posix-timer", set_posix_timer},
      {"thread-timer", set_thread_timer},
      {"io-uring", submit_to_io_uring},
      {"aio", submit_to_aio},
  };
  for (size_t i = 0; i < sizeof timers / sizeof *timers; i++) {
    if (!is(arguments.waker, timers[i].name)) continue;
    timers[i].start();
    return true;
  }
  return false;
}
