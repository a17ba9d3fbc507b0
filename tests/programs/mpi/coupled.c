// Two programs that are launched apart, and connect. The server, started with SERVER set, is slow once. The client
// waits for it in a call that does not show on which communicator it waits.
#include "common.h"

static int is_server;

static MPI_Comm connect_and_merge(void) {
  char port[MPI_MAX_PORT_NAME] = {0};
  MPI_Comm link;
  MPI_Comm both;
  is_server = getenv("SERVER") != NULL;
  if (is_server) {
    MPI_Open_port(MPI_INFO_NULL, port);
    if (symlink(port, "port") != 0) MPI_Abort(WORLD, 2);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &link);
  } else {
    while (readlink("port", port, sizeof port - 1) < 0) usleep(50000);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &link);
  }
  MPI_Intercomm_merge(link, !is_server, &both);
  return both;
}

static void be_slow(void) {
  if (is_server) sleep(5);
}

CASE(bridge) {
  MPI_Comm both = connect_and_merge();
  MPI_Comm other;
  be_slow();
  MPI_Intercomm_create(WORLD, 0, both, is_server, 0, &other);
}

// More than the recorder has room for.
CASE(many_requests) {
  enum { MANY = 6000 };
  static MPI_Request requests[MANY];
  MPI_Comm both = connect_and_merge();
  for (int at = 0; at < MANY; ++at) {
    if (at == MANY - 1) be_slow();
    if (is_server) send_one(1, at, both);
    if (!is_server) MPI_Irecv(data + at, 1, MPI_DOUBLE, 0, at, both, requests + at);
  }
  for (int at = 0; at < MANY && !is_server; ++at) MPI_Wait(requests + at, MPI_STATUS_IGNORE);
}

// The client waits on its own world, for what never comes.
CASE(own_deadlock) {
  connect_and_merge();
  if (!is_server) receive_one(0, 0, WORLD);
}

int main(int argc, char** argv) {
  static const struct Case cases[] = {ROW(bridge), ROW(many_requests), ROW(own_deadlock)};
  return run_case(argc, argv, cases, sizeof cases / sizeof *cases);
}
