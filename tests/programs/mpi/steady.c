// Healthy, silent, and nearly always inside the same call.
#include <mpi.h>
#include <stdio.h>

int main(int count, char** words) {
  MPI_Init(&count, &words);
  puts("running");
  fflush(stdout);
  for (double sum = 0; sum >= 0;) MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return MPI_Finalize();
}
