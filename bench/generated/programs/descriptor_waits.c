// Waits on a file descriptor.
#include "parts.h"

#include <fcntl.h>
#include <mqueue.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>

static char block[1 << 16];

static void use(int waiter_fd, int waker_fd) {
  REQUIRE(waiter_fd >= 0 && waker_fd >= 0);
  handles.waiter_fd = waiter_fd;
  handles.waker_fd = waker_fd;
}

static struct timeval timeout(void) { return (struct timeval){duration().tv_sec, duration().tv_nsec / 1000}; }
static bool receive(void) { return read(handles.waiter_fd, block, sizeof block) > 0; }
static bool send_to(int fd) { return write(fd, &(uint64_t){1}, sizeof(uint64_t)) > 0; }
static void send_word(void) { REQUIRE(send_to(handles.waker_fd)); }
static bool send_more(void) { return send_to(handles.waiter_fd); }

static void make_pipe(void) {
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  use(ends[0], ends[1]);
}

static void make_pipe_and_keep_ends(void) {
  make_pipe();
  REQUIRE(dup(handles.waker_fd) >= 0);
}

static void fill(void) {
  fcntl(handles.waiter_fd, F_SETFL, O_NONBLOCK);
  while (write(handles.waiter_fd, block, 4096) > 0) continue;
  fcntl(handles.waiter_fd, F_SETFL, 0);
}

// It reads on to the waiter's word: a waker that left before that would break the pipe.
static void drain(void) {
  for (;;) {
    ssize_t size = read(handles.waker_fd, block, sizeof block);
    REQUIRE(size > 0);
    if (memchr(block, 1, size)) return;
  }
}

static void make_full_pipe(void) {
  make_pipe();
  use(handles.waker_fd, handles.waiter_fd);
  fill();
}

static void make_socket_pair(void) {
  int ends[2];
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  use(ends[0], ends[1]);
}

static void make_full_socket(void) {
  make_socket_pair();
  fill();
}

static bool receive_timed(void) {
  struct timeval time = timeout();
  REQUIRE(setsockopt(handles.waiter_fd, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time) == 0);
  return recv(handles.waiter_fd, block, 1, 0) == -1 && errno == EAGAIN;
}

static bool send_timed(void) {
  struct timeval time = timeout();
  REQUIRE(setsockopt(handles.waiter_fd, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time) == 0);
  return !send_more() && errno == EAGAIN;
}

static struct sockaddr_in loopback(void) {
  return (struct sockaddr_in){AF_INET, (in_port_t)handles.ipc_id, {htonl(INADDR_LOOPBACK)}};
}

static int bound(int type) {
  int fd = socket(AF_INET, type, 0);
  struct sockaddr_in address = loopback();
  REQUIRE(bind(fd, (struct sockaddr*)&address, sizeof address) == 0);
  REQUIRE(getsockname(fd, (struct sockaddr*)&address, &(socklen_t){sizeof address}) == 0);
  handles.ipc_id = address.sin_port;
  return fd;
}

static int connected(int type) {
  int fd = socket(AF_INET, type, 0);
  struct sockaddr_in address = loopback();
  REQUIRE(connect(fd, (struct sockaddr*)&address, sizeof address) == 0);
  return fd;
}

static void make_listener(void) {
  handles.waiter_fd = bound(SOCK_STREAM);
  REQUIRE(listen(handles.waiter_fd, 1) == 0);
}

static bool accept_call(void) { return accept(handles.waiter_fd, NULL, NULL) >= 0; }
static void call(void) { connected(SOCK_STREAM); }

static void make_connection(void) {
  make_listener();
  int listener = handles.waiter_fd, client = connected(SOCK_STREAM);
  use(accept(listener, NULL, NULL), client);
  close(listener);
}

static void make_udp(void) { handles.waiter_fd = bound(SOCK_DGRAM); }
static void send_datagram(void) { REQUIRE(send_to(connected(SOCK_DGRAM))); }

static void make_fifo(void) { REQUIRE(mkfifo("fifo", 0600) == 0); }
static bool open_fifo(void) { return open("fifo", O_RDONLY) >= 0; }
static void open_other_end(void) { REQUIRE(open("fifo", O_WRONLY) >= 0); }
static void write_fifo(void) { REQUIRE(send_to(open("fifo", O_WRONLY))); }

static void hold_fifo_open(void) {
  make_fifo();
  handles.waiter_fd = open("fifo", O_RDWR);
}

static int poll_for(int time) { return poll(&(struct pollfd){handles.waiter_fd, POLLIN, 0}, 1, time); }
static bool poll_wait(void) { return poll_for(-1) == 1; }
static bool poll_timed(void) { return poll_for(milliseconds()) == 0; }

static int select_for(struct timeval* time) {
  fd_set set;
  FD_ZERO(&set);
  FD_SET(handles.waiter_fd, &set);
  return select(handles.waiter_fd + 1, &set, NULL, NULL, time);
}

static bool select_wait(void) { return select_for(NULL) == 1; }

static bool select_timed(void) {
  struct timeval time = timeout();
  return select_for(&time) == 0;
}

static int epoll_for(int time) {
  int set = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  REQUIRE(epoll_ctl(set, EPOLL_CTL_ADD, handles.waiter_fd, &event) == 0);
  return epoll_wait(set, &event, 1, time);
}

static bool epoll_untimed(void) { return epoll_for(-1) == 1; }
static bool epoll_timed(void) { return epoll_for(milliseconds()) == 0; }

static void make_eventfd(void) {
  int fd = eventfd(0, 0);
  use(fd, dup(fd));
}

static void make_timerfd(void) { handles.waiter_fd = expiring_timerfd(); }

static void watch_folder(void) {
  handles.waiter_fd = inotify_init();
  REQUIRE(mkdir("inbox", 0700) == 0 && inotify_add_watch(handles.waiter_fd, "inbox", IN_CREATE) >= 0);
}

static void deliver(void) { REQUIRE(mkdir("inbox/result", 0700) == 0); }
static void make_inbox(void) { REQUIRE(mkdir("inbox", 0700) == 0); }

static bool look_between_naps(void) {
  while (access("inbox/result", F_OK) != 0) usleep(100000);
  return true;
}

static void make_queue(void) {
  char name[64];
  snprintf(name, sizeof name, "/hangdog-generated-%d", getpid());
  mqd_t queue = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
  require_of_kernel(queue >= 0);
  mq_unlink(name);
  use(queue, dup(queue));
}

static bool dequeue(void) { return mq_receive(handles.waiter_fd, block, sizeof block, NULL) > 0; }
static void enqueue(void) { REQUIRE(mq_send(handles.waker_fd, "x", 1, 0) == 0); }

static bool dequeue_timed(void) {
  struct timespec time = deadline();
  return mq_timedreceive(handles.waiter_fd, block, sizeof block, NULL, &time) == -1 && errno == ETIMEDOUT;
}

static int held;
static int open_lock(void) { return open("results", O_RDWR | O_CREAT | O_CLOEXEC, 0600); }
static bool lock_range(int fd, int command) { return fcntl(fd, command, &(struct flock){.l_type = F_WRLCK}) == 0; }
static bool take_flock(void) { return flock(open_lock(), LOCK_EX) == 0; }
static bool take_posix_lock(void) { return lock_range(open_lock(), F_SETLKW); }
static bool take_ofd_lock(void) { return lock_range(open_lock(), F_OFD_SETLKW); }
static void hold_flock(void) { REQUIRE(flock(held = open_lock(), LOCK_EX) == 0); }
static void hold_posix_lock(void) { REQUIRE(lock_range(held = open_lock(), F_SETLKW)); }
static void hold_ofd_lock(void) { REQUIRE(lock_range(held = open_lock(), F_OFD_SETLKW)); }
static void release_lock(void) { close(held); }

const Wait descriptor_waits[] = {
    {"pipe", make_pipe, NULL, receive, NULL, send_word},
    {"pipe-with-both-ends", make_pipe_and_keep_ends, NULL, receive, NULL, send_word},
    {"full-pipe", make_full_pipe, NULL, send_more, NULL, drain},
    {"fifo-open", make_fifo, NULL, open_fifo, NULL, open_other_end},
    {"fifo-read", hold_fifo_open, NULL, receive, NULL, write_fifo},
    {"socket-pair", make_socket_pair, NULL, receive, receive_timed, send_word},
    {"full-socket", make_full_socket, NULL, send_more, send_timed, drain},
    {"tcp", make_connection, NULL, receive, receive_timed, send_word},
    {"accept", make_listener, NULL, accept_call, NULL, call},
    {"udp", make_udp, NULL, receive, receive_timed, send_datagram},
    {"poll", make_pipe, NULL, poll_wait, poll_timed, send_word},
    {"select", make_pipe, NULL, select_wait, select_timed, send_word},
    {"epoll", make_pipe, NULL, epoll_untimed, epoll_timed, send_word},
    {"eventfd", make_eventfd, NULL, receive, NULL, send_word},
    {"epoll-eventfd", make_eventfd, NULL, epoll_untimed, NULL, send_word},
    {"timerfd", make_timerfd, NULL, NULL, receive, NULL},
    {"epoll-timerfd", make_timerfd, NULL, NULL, epoll_untimed, NULL},
    {"inotify", watch_folder, NULL, receive, NULL, deliver},
    {"file-between-naps", make_inbox, NULL, look_between_naps, NULL, deliver},
    {"message-queue", make_queue, NULL, dequeue, dequeue_timed, enqueue},
    {"flock", NULL, hold_flock, take_flock, NULL, release_lock},
    {"posix-lock", NULL, hold_posix_lock, take_posix_lock, NULL, release_lock},
    {"ofd-lock", NULL, hold_ofd_lock, take_ofd_lock, NULL, release_lock},
    {NULL},
};
