// Point-to-point hangs, for three ranks.
#include <pthread.h>

#include "common.h"

CASE(both_receive) {
  if (rank < 2) MPI_Recv(data, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);  // at:both_receive
  MPI_Barrier(WORLD);
}

CASE(both_send) {
  for (int count = 1; count <= LARGE; count *= LARGE) {
    MPI_Send(data, count, MPI_DOUBLE, (rank + 1) % size, 0, WORLD);  // at:both_send
    MPI_Recv(data, count, MPI_DOUBLE, (rank + size - 1) % size, 0, WORLD, MPI_STATUS_IGNORE);
  }
}

CASE(synchronous_ring) {
  MPI_Ssend(data, 1, MPI_DOUBLE, (rank + 1) % size, 0, WORLD);  // at:synchronous_ring
}

CASE(wrong_tag) {
  const int next = (rank + 1) % size, last = (rank + 2) % size;
  MPI_Sendrecv(data, 1, MPI_INT, next, 17, data + 1, 1, MPI_INT, last, 71, WORLD, MPI_STATUS_IGNORE);  // at:wrong_tag
}

CASE(wrong_communicator) {
  MPI_Comm copy;
  MPI_Comm_dup(WORLD, &copy);
  if (rank == 2) return;
  send_one(1 - rank, 0, copy);
  MPI_Probe(1 - rank, 0, WORLD, MPI_STATUS_IGNORE);  // at:wrong_communicator
}

CASE(one_receive_too_many) {
  MPI_Request requests[3];
  if (rank == 0) return;
  MPI_Irecv(data + 1, 1, MPI_DOUBLE, 3 - rank, 4, WORLD, &requests[0]);
  MPI_Irecv(data + 2, 1, MPI_DOUBLE, 3 - rank, 4, WORLD, &requests[1]);
  MPI_Isend(data, 1, MPI_DOUBLE, 3 - rank, 4, WORLD, &requests[2]);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);  // at:one_receive_too_many
}

CASE(wildcards) {
  MPI_Request request;
  int index;
  for (int step = 0;; ++step) {
    if (step < 100) send_one((rank + 1) % size, step, WORLD);
    MPI_Irecv(data + 1, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Waitany(1, &request, &index, MPI_STATUS_IGNORE);  // at:wildcards
  }
}

CASE(persistent) {
  MPI_Request in, out;
  MPI_Recv_init(data + 1, 1, MPI_DOUBLE, (rank + 2) % size, 0, WORLD, &in);
  MPI_Send_init(data, 1, MPI_DOUBLE, (rank + 1) % size, 0, WORLD, &out);
  for (int step = 0;; ++step) {
    MPI_Start(&in);
    if (step < 5) MPI_Start(&out);
    MPI_Wait(&out, MPI_STATUS_IGNORE);
    MPI_Wait(&in, MPI_STATUS_IGNORE);  // at:persistent
  }
}

CASE(reversed_ranks) {
  MPI_Comm comm;
  for (int i = 0; i < 700; ++i) {  // more than the recorder holds at once
    if (i) MPI_Comm_free(&comm);
    MPI_Comm_split(MPI_COMM_SELF, 0, 0, &comm);
  }
  MPI_Comm_split(WORLD, 0, -rank, &comm);
  if (rank > 0) MPI_Recv(data, 1, MPI_DOUBLE, rank - 1, 0, comm, MPI_STATUS_IGNORE);  // at:reversed_ranks
}

CASE(intercommunicator) {
  MPI_Comm half, bridge;
  MPI_Comm_split(WORLD, rank > 0, 0, &half);
  MPI_Intercomm_create(half, 0, WORLD, rank == 0, 5, &bridge);
  MPI_Recv(data, 1, MPI_DOUBLE, rank == 0, 0, bridge, MPI_STATUS_IGNORE);  // at:intercommunicator
}

static void* listen_for(void* tag) {
  MPI_Recv(data, 1, MPI_DOUBLE, (rank + 1) % size, tag != NULL, WORLD, MPI_STATUS_IGNORE);  // at:two_threads
  return NULL;
}

CASE(two_threads) {
  pthread_t thread;
  pthread_create(&thread, NULL, listen_for, &thread);
  listen_for(NULL);
}

CASE(polling) {
  MPI_Request request;
  MPI_Irecv(data, 1, MPI_DOUBLE, rank == 0, 0, WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);  // at:polling
}

// The last of three messages has another tag. The first has put its send on the recorder's short path.
static void send_another_tag(int source) {
  for (int round = 0; round < 3; ++round) {
    if (rank == 2 && round < 2) MPI_Send(data, 1, MPI_DOUBLE, 0, 12, WORLD);
    if (rank == 2 && round == 2) MPI_Send(data, 1, MPI_DOUBLE, 0, 11, WORLD);            // at:unmatched_send
    if (rank == 0) MPI_Recv(data, 1, MPI_DOUBLE, source, 12, WORLD, MPI_STATUS_IGNORE);  // at:unmatched_receive
  }
  if (rank == 2) MPI_Send(data, 1, MPI_DOUBLE, 1, 0, WORLD);
  if (rank == 1) MPI_Recv(data, 1, MPI_DOUBLE, 2, 0, WORLD, MPI_STATUS_IGNORE);
}

CASE(other_tag_then_finalize) { send_another_tag(2); }
CASE(other_tag_for_anyone) { send_another_tag(MPI_ANY_SOURCE); }

CASE(sender_finished) {
  if (rank != 1) MPI_Recv(data, 1, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
}

CASE(too_many_requests) {
  static MPI_Request requests[6000];
  for (int i = 0; i < 6000; ++i) MPI_Irecv(data + i, 1, MPI_DOUBLE, (rank + 1) % size, 0, WORLD, &requests[i]);
  MPI_Waitall(6000, requests, MPI_STATUSES_IGNORE);  // at:too_many_requests
}

CASE(cancel_not_completed) {
  MPI_Request request;
  MPI_Irecv(data, 1, MPI_DOUBLE, (rank + 1) % size, 1, WORLD, &request);
  MPI_Cancel(&request);
  receive_one((rank + 1) % size, 0, WORLD);
}

// Healthy, unless drop_message.c is preloaded.
CASE(token_ring) {
  for (int lap = 0; lap < 20; ++lap) {
    if (rank == 0) send_one(1, lap, WORLD);
    MPI_Recv(data, 1, MPI_DOUBLE, (rank + 2) % size, lap, WORLD, MPI_STATUS_IGNORE);  // at:token_ring
    if (rank > 0) send_one((rank + 1) % size, lap, WORLD);
  }
}

#if MPI_VERSION >= 4
CASE(large_count) {
  MPI_Send_c(data, LARGE, MPI_DOUBLE, (rank + 1) % size, 0, WORLD);  // at:large_count
}
#endif

int main(int argc, char** argv) {
  static const struct Case cases[] = {
    ROW(both_receive),
    ROW(both_send),
    ROW(synchronous_ring),
    ROW(wrong_tag),
    ROW(wrong_communicator),
    ROW(one_receive_too_many),
    ROW(wildcards),
    ROW(persistent),
    ROW(reversed_ranks),
    ROW(intercommunicator),
    ROW(two_threads),
    ROW(polling),
    ROW(other_tag_then_finalize),
    ROW(other_tag_for_anyone),
    ROW(sender_finished),
    ROW(too_many_requests),
    ROW(cancel_not_completed),
    ROW(token_ring),
#if MPI_VERSION >= 4
    ROW(large_count),
#endif
  };
  return run_case(argc, argv, cases, sizeof cases / sizeof *cases);
}
