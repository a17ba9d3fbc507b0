// A library of error handlers that take their time, for callbacks.c.
#include <mpi.h>
#include <time.h>

enum { seconds = 6 };

void computes(MPI_Comm* comm, int* error, ...) {
  for (const time_t end = time(NULL) + seconds; time(NULL) < end;) {
    for (volatile int pass = 0; pass < 1000000; ++pass) continue;
  }
}

void asks_the_time(MPI_Comm* comm, int* error, ...) {
  for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) continue;
}
