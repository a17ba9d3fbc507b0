// Jobs of three ranks that stand still, or seem to, for more than five times a patience of one second.
#include <pthread.h>

#include "common.h"

static const double LONG = 5.5;

CASE(one_rank_works) {
  MPI_Barrier(WORLD);
  if (rank == 0) compute(LONG);
  MPI_Barrier(WORLD);
}

CASE(child_works) {
  if (rank == 0 && system("timeout 5.5 sha256sum /dev/zero") == -1) abort();
  MPI_Barrier(WORLD);
}

CASE(one_rank_sleeps) {
  if (rank == 1) usleep(LONG * 1e6);
  MPI_Barrier(WORLD);
}

static void* send_late(void* unused) {
  compute(LONG);
  for (int to = 0; to < size; ++to) send_one(to, 0, WORLD);
  return unused;
}

CASE(thread_will_send) {
  pthread_t thread;
  if (rank == 0) pthread_create(&thread, NULL, send_late, NULL);
  MPI_Recv(data + 1, 1, MPI_DOUBLE, 0, 0, WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) pthread_join(thread, NULL);
}

CASE(polls_between_work) {
  MPI_Request request;
  int done = 0;
  MPI_Irecv(data + 1, 1, MPI_DOUBLE, (rank + 1) % size, 0, WORLD, &request);
  for (const double end = now() + LONG; now() < end; compute(0.001)) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  send_one((rank + 2) % size, 0, WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

CASE(collectives_in_other_orders) {
  MPI_Comm comms[2];
  MPI_Request requests[2];
  for (int i = 0; i < 2; ++i) MPI_Comm_dup(WORLD, &comms[i]);
  MPI_Ibarrier(comms[rank % 2], &requests[0]);
  if (rank == 1) compute(LONG);
  MPI_Ibarrier(comms[1 - rank % 2], &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

// Ranks 1 and 2 look like a cycle until the root comes.
CASE(late_root) {
  if (rank == 0) compute(LONG);
  if (rank == 2) receive_one(1, 0, WORLD);
  MPI_Bcast(data, 1, MPI_DOUBLE, 0, WORLD);
  if (rank == 1) send_one(2, 0, WORLD);
}

CASE(root_runs_ahead) {
  if (rank == 2) compute(LONG);
  for (int i = 0; i < 3; ++i) MPI_Bcast(data, 1, MPI_DOUBLE, 0, WORLD);
  MPI_Barrier(WORLD);
}

CASE(others_finish_first) {
  if (rank == 2) compute(LONG);
}

static int say_goodbye(MPI_Comm comm, int key, void* value, void* state) {
  compute(LONG);
  send_one(1, 0, WORLD);
  return MPI_SUCCESS;
}

CASE(sends_from_finalize) {
  int key;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_goodbye, &key, NULL);
  if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  if (rank == 1) receive_one(0, 0, WORLD);
}

CASE(slow_start) { MPI_Barrier(WORLD); }

static char* program;

CASE(waits_for_spawned) {
  MPI_Comm other;
  char* arguments[] = {"waits_for_spawned", NULL};
  MPI_Comm_get_parent(&other);
  if (other == MPI_COMM_NULL) {
    MPI_Comm_spawn(program, arguments, 1, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    if (rank == 0) receive_one(0, 0, other);
    MPI_Barrier(WORLD);
  } else {
    compute(LONG);
    send_one(0, 0, other);
  }
  MPI_Comm_disconnect(&other);
}

int main(int argc, char** argv) {
  static const struct Case cases[] = {
      ROW(one_rank_works),      ROW(child_works),        ROW(one_rank_sleeps),
      ROW(thread_will_send),    ROW(polls_between_work), ROW(collectives_in_other_orders),
      ROW(late_root),           ROW(root_runs_ahead),    ROW(others_finish_first),
      ROW(sends_from_finalize), ROW(waits_for_spawned),  ROW(slow_start)};
  program = argv[0];
  if (strcmp(argv[1], "slow_start") == 0 && atoi(getenv("OMPI_COMM_WORLD_RANK")) == 1) compute(LONG);
  return run_case(argc, argv, cases, sizeof cases / sizeof *cases);
}
