// What libhangdog.so adds to an MPI call. Rounds through the recorder alternate with rounds straight to the library, in
// the same processes, and the figure is the median difference between neighbouring rounds.
// Usage: LD_PRELOAD=libhangdog.so mpirun -n 2 recorder_cost [multiple]
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 401, CALLS_A_ROUND = 4000, WINDOW = 64 };

struct Calls {
  __typeof__(MPI_Send)* send;
  __typeof__(MPI_Recv)* recv;
  __typeof__(MPI_Isend)* isend;
  __typeof__(MPI_Irecv)* irecv;
  __typeof__(MPI_Waitall)* waitall;
  __typeof__(MPI_Test)* test;
  __typeof__(MPI_Allreduce)* allreduce;
};

static int rank;
static double out, in;
static MPI_Request unanswered;

static void ping_pong(const struct Calls* mpi) {
  if (rank == 0) mpi->send(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
  mpi->recv(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) mpi->send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

static void allreduce(const struct Calls* mpi) { mpi->allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

// One rank sends a window of messages and the other receives it, as in the usual test of message rate.
static void stream(const struct Calls* mpi) {
  static double buffers[WINDOW];
  MPI_Request requests[WINDOW];
  for (int i = 0; i < WINDOW; ++i) {
    if (rank == 0) mpi->isend(&out, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    if (rank == 1) mpi->irecv(&buffers[i], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
  }
  mpi->waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
  if (rank == 0) mpi->recv(&in, 0, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) mpi->send(&out, 0, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
}

// To itself, so that no waiting for the other rank hides the cost.
static void nonblocking(const struct Calls* mpi) {
  MPI_Request requests[2];
  MPI_Status statuses[2];
  mpi->irecv(&in, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[0]);
  mpi->isend(&out, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &requests[1]);
  mpi->waitall(2, requests, statuses);
}

static void empty_test(const struct Calls* mpi) {
  int done;
  mpi->test(&unanswered, &done, MPI_STATUS_IGNORE);
}

static const struct {
  const char* name;
  void (*step)(const struct Calls*);
  int calls;  // one after another in a step
} patterns[] = {
    {"8-byte ping-pong", ping_pong, 4},
    {"8-byte Allreduce", allreduce, 1},
    {"Isend/Irecv stream", stream, WINDOW + 2},
    {"Irecv, Isend, Waitall", nonblocking, 3},
    {"empty Test", empty_test, 1},
};

// The loader answers with the recorder's wrapper, so this asks the library's file.
static void* unwrapped(const char* name) {
  Dl_info library;
  char command[4096];
  unsigned long offset = 0;
  dladdr(dlsym(RTLD_DEFAULT, "PMPI_Comm_rank"), &library);
  snprintf(command, sizeof command, "env -u LD_PRELOAD nm -D '%s' | grep ' %s$'", library.dli_fname, name);
  FILE* line = popen(command, "r");
  if (fscanf(line, "%lx", &offset) != 1) abort();
  pclose(line);
  return (char*)library.dli_fbase + offset;
}

// Nanoseconds a call.
static double time_round(size_t pattern, const struct Calls* mpi) {
  void (*const step)(const struct Calls*) = patterns[pattern].step;
  const int steps = CALLS_A_ROUND / patterns[pattern].calls;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < steps; ++i) step(mpi);
  return (MPI_Wtime() - start) * 1e9 / steps / patterns[pattern].calls;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median(double* values) {
  qsort(values, ROUNDS, sizeof *values, compare);
  return values[ROUNDS / 2];
}

int main(int argc, char** argv) {
  int level, size;
  MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const struct Calls wrapped = {MPI_Send, MPI_Recv, MPI_Isend, MPI_Irecv, MPI_Waitall, MPI_Test, MPI_Allreduce};
  const struct Calls bare = {unwrapped("MPI_Send"),     unwrapped("MPI_Recv"),    unwrapped("MPI_Isend"),
                             unwrapped("MPI_Irecv"),    unwrapped("MPI_Waitall"), unwrapped("MPI_Test"),
                             unwrapped("MPI_Allreduce")};
  if (size != 2 || wrapped.send == bare.send) {
    fprintf(stderr, "recorder_cost needs two ranks, and libhangdog.so in LD_PRELOAD\n");
    MPI_Abort(MPI_COMM_WORLD, 2);
  }

  MPI_Irecv(&in, 1, MPI_DOUBLE, 1 - rank, 1, MPI_COMM_WORLD, &unanswered);
  if (rank == 0) printf("%-24s %12s %12s\n", "ns a call", "bare", "added");
  for (size_t p = 0; p < sizeof patterns / sizeof *patterns; ++p) {
    double plain[ROUNDS], added[ROUNDS];
    for (int round = 0; round < ROUNDS; ++round) {
      const double first = time_round(p, round % 2 ? &wrapped : &bare);
      const double second = time_round(p, round % 2 ? &bare : &wrapped);
      plain[round] = round % 2 ? second : first;
      added[round] = round % 2 ? first - second : second - first;
    }
    if (rank == 0) printf("%-24s %12.1f %12.1f\n", patterns[p].name, median(plain), median(added));
  }
  MPI_Cancel(&unanswered);
  MPI_Wait(&unanswered, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
