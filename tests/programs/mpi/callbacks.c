// What a callback does inside an MPI call is not on record.
#include "common.h"

MPI_Comm_errhandler_function computes, asks_the_time;

// The record shows a receive from a rank that waits in a barrier.
static void fail_to_receive(MPI_Comm_errhandler_function* function) {
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(function, &handler);
  MPI_Comm_set_errhandler(WORLD, handler);
  if (rank == 0) MPI_Recv(data, -1, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
}

CASE(handler_computes) { fail_to_receive(computes); }

CASE(handler_asks_the_time) { fail_to_receive(asks_the_time); }

static int say_farewell(MPI_Comm comm, int key, void* value, void* state) {
  send_one(0, 0, WORLD);
  return MPI_SUCCESS;
}

CASE(deadlock_after_a_farewell) {
  MPI_Comm copy;
  int key = 0;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, say_farewell, &key, NULL);
  if (rank == 1) MPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
  if (rank == 0) receive_one(1, 0, WORLD);
  // With this one the counts of both ends agree, as if no message were under way.
  if (rank == 1) send_one(0, 0, WORLD);
  receive_one(1 - rank, 1, WORLD);
}

int main(int argc, char** argv) {
  static const struct Case cases[] = {ROW(handler_computes), ROW(handler_asks_the_time),
                                      ROW(deadlock_after_a_farewell)};
  return run_case(argc, argv, cases, sizeof cases / sizeof cases[0]);
}
