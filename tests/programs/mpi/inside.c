// Ranks that work for seconds while their stacks stand inside MPI.
#include <sys/mman.h>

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

// It refers to nothing outside itself, so a copy runs anywhere. It only counts, and changes no memory.
__attribute__((section("movable"), noinline)) static void counted_sum(void* in, void* out, int* count,
                                                                      MPI_Datatype* type) {
  for (long left = *(long*)in; left > 0; --left) __asm__ volatile("");
}
extern char movable_start[] __asm__("__start_movable");
extern char movable_end[] __asm__("__stop_movable");

// As a compiler that works at run time would make it.
CASE(generated_operation) {
  const size_t bytes = movable_end - movable_start;
  char* code = mmap(NULL, bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t byte = 0; byte < bytes; ++byte) code[byte] = movable_start[byte];
  __builtin___clear_cache(code, code + bytes);
  long passes = 100000000;
  const double start = now();
  counted_sum(&passes, NULL, NULL, NULL);
  passes = (long)((double)passes * 2 * LONG / (now() - start));
  long sum = 0;
  MPI_Op operation;
  MPI_Op_create((MPI_User_function*)code, 1, &operation);
  MPI_Reduce(&passes, &sum, 1, MPI_LONG, operation, 0, WORLD);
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

// MPICH's progress thread runs it, if there is one.
CASE(sleeping_operation_in_the_background) {
  MPI_Op operation;
  MPI_Op_create(paced_sum, 1, &operation);
  MPI_Request request;
  if (rank != 0) usleep(200000);
  MPI_Ireduce(data, data + 1, 1, MPI_DOUBLE, operation, 0, WORLD, &request);
  usleep(700000);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Barrier(WORLD);
}

static void timed_sum(void* in, void* out, int* count, MPI_Datatype* type) {
  for (const double end = MPI_Wtime() + 2 * LONG; MPI_Wtime() < end;) continue;
}

CASE(operation_that_calls_mpi) {
  MPI_Op operation;
  MPI_Op_create(timed_sum, 1, &operation);
  MPI_Reduce(data, data + 1, 1, MPI_DOUBLE, operation, 0, WORLD);
  MPI_Barrier(WORLD);
}

#if MPI_VERSION >= 4
static MPI_Request deadline;

static int poll_the_clock(void* end, MPI_Status* status) {
  return MPI_Wtime() < *(double*)end ? MPI_SUCCESS : MPI_Grequest_complete(deadline);
}
static int poll_them_all(int count, void** ends, double time_out, MPI_Status* status) {
  return poll_the_clock(ends[0], status);
}
static int query(void* end, MPI_Status* status) { return MPI_SUCCESS; }
static int release(void* end) { return MPI_SUCCESS; }
static int cancel(void* end, int is_complete) { return MPI_SUCCESS; }

CASE(receive_with_a_deadline) {
  double end = MPI_Wtime() + 2 * LONG;
  MPI_Request requests[2];
  int index = 0;
  MPI_Irecv(data, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[0]);
  MPIX_Grequest_start(query, release, cancel, poll_the_clock, poll_them_all, &end, &deadline);
  requests[1] = deadline;
  MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
  MPI_Cancel(&requests[0]);
  MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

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
    ROW(generated_operation),
    ROW(sleeping_operation),
    ROW(sleeping_operation_in_the_background),
    ROW(operation_that_calls_mpi),
#if MPI_VERSION >= 4
    ROW(receive_with_a_deadline),
    ROW(session),
#endif
  };
  return run_case(argc, argv, cases, sizeof cases / sizeof cases[0]);
}
