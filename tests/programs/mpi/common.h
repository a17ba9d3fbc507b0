// Each program here holds several cases, and runs the one that its first argument names.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
// A comment "at:CASE" marks the line at which the culprits of that case stand.
#define CASE(name) static void name(void)
enum { LARGE = 1 << 18 };

static int rank, size;
static double data[2 * LARGE];

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

static inline void compute(double seconds) {
  static volatile double field[1 << 16];
  for (const double end = now() + seconds; now() < end;) {
    for (int i = 1; i < 1 << 16; ++i) field[i] = field[i - 1] * 0.5 + field[i] * 0.5 + 1;
  }
}

static inline void send_one(int to, int tag, MPI_Comm comm) { MPI_Send(data, 1, MPI_DOUBLE, to, tag, comm); }
static inline void receive_one(int from, int tag, MPI_Comm comm) {
  MPI_Recv(data, 1, MPI_DOUBLE, from, tag, comm, MPI_STATUS_IGNORE);
}

struct Case {
  const char* name;
  void (*run)(void);
};
#define ROW(name) \
  { #name, name }

static inline int run_case(int argc, char** argv, const struct Case* cases, size_t count) {
  int level;
  MPI_Init_thread(&argc, &argv, strstr(argv[1], "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(WORLD, &rank);
  MPI_Comm_size(WORLD, &size);
  while (count && strcmp(cases[count - 1].name, argv[1]) != 0) --count;
  if (!count) MPI_Abort(WORLD, 2);
  cases[count - 1].run();
  MPI_Finalize();  // at:finalize
  if (rank == 0) puts("finished");
  return 0;
}
