// Programs to measure hangdog's looks on.
//   subject held        spins, and prints for how many microseconds it was stopped, each time
//   subject ranks MB    as MPI ranks: fills that much memory, and hangs in two different collectives
//   subject steps       as MPI ranks: one reduction every 50 ms, and sleep in between
#define _GNU_SOURCE
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec * 1e-3;
}

// A stop counts as a voluntary switch, and losing the CPU to another process does not.
void time_stops(void) {
  struct rusage usage;
  getrusage(RUSAGE_THREAD, &usage);
  long switches = usage.ru_nvcsw;
  for (double before = now();;) {
    const double after = now();
    if (after - before > 5 && getrusage(RUSAGE_THREAD, &usage) == 0 && usage.ru_nvcsw != switches) {
      switches = usage.ru_nvcsw;
      printf("%.0f\n", after - before);
      before = now();
    } else {
      before = after;
    }
  }
}

int main(int count, char** words) {
  int rank = 0;
  int sum = 0;
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (count < 2) return 2;
  if (strcmp(words[1], "held") == 0) time_stops();
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const size_t bytes = count > 2 ? (size_t)atol(words[2]) << 20 : 0;
  volatile char* memory = malloc(bytes);
  for (size_t at = 0; at < bytes; at += 4096) memory[at] = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) puts("ready");
  while (strcmp(words[1], "steps") == 0 && usleep(50000) == 0)
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}
