// Passes a wait's handles to a process outside the job, over a socket that is closed before the wait begins.
#include "parts.h"

#include <sys/socket.h>
#include <sys/un.h>

static const struct sockaddr_un address = {AF_UNIX, "outsider"};

typedef union {
  struct cmsghdr header;
  char space[CMSG_SPACE(sizeof(int))];
} Control;

// No wait uses both a shared page and a descriptor.
static int* descriptor_to_pass(void) { return handles.page_fd >= 0 ? &handles.page_fd : &handles.waker_fd; }

void hand_to_outsider(void) {
  int line = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  while (connect(line, (const struct sockaddr*)&address, sizeof address) != 0) usleep(10000);
  Control control = {.header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  struct msghdr message = {.msg_iov = &(struct iovec){&handles, sizeof handles}, .msg_iovlen = 1};
  if (*descriptor_to_pass() >= 0) {
    memcpy(CMSG_DATA(&control.header), descriptor_to_pass(), sizeof(int));
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
  }
  REQUIRE(sendmsg(line, &message, 0) > 0);
  char byte;
  while (read(line, &byte, 1) != 0) REQUIRE(signal_was_handled());
  close(line);
}

// The job goes on when the returned socket is closed.
int take_from_job(void) {
  int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
  REQUIRE(bind(listener, (const struct sockaddr*)&address, sizeof address) == 0 && listen(listener, 1) == 0);
  int line = accept(listener, NULL, NULL);
  unlink(address.sun_path);
  Control control;
  struct msghdr message = {.msg_iov = &(struct iovec){&handles, sizeof handles},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
  REQUIRE(recvmsg(line, &message, 0) > 0);
  if (*descriptor_to_pass() >= 0) memcpy(descriptor_to_pass(), CMSG_DATA(&control.header), sizeof(int));
  return line;
}
