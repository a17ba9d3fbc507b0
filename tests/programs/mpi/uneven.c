// Steps of equal work, but for what the last rank does besides. It says "running", and goes on for ever.
// Usage: uneven even|talks|works|sleeps|writes [SECONDS BEFORE THAT BEGINS [FILE]]
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEP = 1000000 };
static volatile double field = 1;

__attribute__((noinline)) static void transport(void) {
  for (int cell = 0; cell < STEP; ++cell) field = field * 0.5 + 1;
}

__attribute__((noinline)) static void chemistry(void) {
  for (int cell = 0; cell < 7 * STEP; ++cell) field = field * 0.25 + 2;  // CHEMISTRY
}

__attribute__((noinline)) static void save(int file) {
  if (pwrite(file, "state", 5, 0) < 0) abort();  // SAVES
}

int main(int count, char** words) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* deed = words[1];
  const double begins = MPI_Wtime() + (count > 2 ? atof(words[2]) : 0);
  const int file = count > 3 && rank == size - 1 ? open(words[3], O_WRONLY | O_CREAT, 0600) : -1;
  for (long step = 0;; ++step) {
    if (strcmp(deed, "talks") != 0) transport();
    if (rank == size - 1 && MPI_Wtime() > begins) {
      if (strcmp(deed, "works") == 0) chemistry();
      if (strcmp(deed, "sleeps") == 0) usleep(30000);  // SLEEPS
      if (strcmp(deed, "writes") == 0) save(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);  // BARRIER
    if (rank == 0 && step == 3) puts("running"), fflush(stdout);
  }
}
