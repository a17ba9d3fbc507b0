// Ranks that work for seconds while their stacks stand inside MPI.
#include "common.h"

static const double LONG = 4;

CASE(local_call) {
  for (const double end = now() + LONG; rank == 0 && now() < end;)
    MPI_Reduce_local(data, data + LARGE, LARGE, MPI_DOUBLE, MPI_MAX);
  MPI_Barrier(WORLD);
}

static void slow_sum(void* in, void* out, int* count, MPI_Datatype* type) {
  for (const double end = now() + LONG; now() < end;) {
    for (volatile int pass = 0; pass < 100000; ++pass) continue;
  }
}

CASE(own_operation) {
  MPI_Op operation;
  MPI_Op_create(slow_sum, 1, &operation);
  MPI_Reduce(data, data + 1, 1, MPI_DOUBLE, operation, 0, WORLD);
  MPI_Barrier(WORLD);
}

// Built with -O2, it leaves no frame.
static void paced_sum(void* in, void* out, int* count, MPI_Datatype* type) { sleep(LONG); }

CASE(sleeping_operation) {
  MPI_Op operation;
  MPI_Op_create(paced_sum, 1, &operation);
  MPI_Reduce(data, data + 1, 1, MPI_DOUBLE, operation, 0, WORLD);
  MPI_Barrier(WORLD);
}

#if MPI_VERSION >= 4
CASE(session) {
  MPI_Session own;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
  MPI_Group_from_session_pset(own, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "solver", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Finalize();
  int more = 1;
  for (const double end = now() + LONG; more;) {
    more = now() < end;
    MPI_Allreduce(MPI_IN_PLACE, &more, 1, MPI_INT, MPI_MIN, comm);
  }
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
  MPI_Session_finalize(&own);
  if (rank == 0) puts("finished");
  exit(0);
}
#endif

int main(int argc, char** argv) {
  static const struct Case cases[] = {
    ROW(local_call),
    ROW(own_operation),
    ROW(sleeping_operation),
#if MPI_VERSION >= 4
    ROW(session),
#endif
  };
  return run_case(argc, argv, cases, sizeof cases / sizeof cases[0]);
}
