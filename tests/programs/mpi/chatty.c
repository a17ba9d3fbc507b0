// Prints more than a pipe holds, and finishes. With an argument, it deadlocks instead, having set it as a variable.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank = 0;
  if (count > 1) putenv(words[1]);
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (count > 1) MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int line = 0; rank == 0 && line < 900; line++) printf("%099d\n", line);
  fflush(stdout);
  usleep(300000);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
