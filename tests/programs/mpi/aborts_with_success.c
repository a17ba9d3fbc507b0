// Rank 0 has the answer, and stops the others with MPI_Abort. They put off SIGTERM, as to write a checkpoint.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  signal(SIGTERM, SIG_IGN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    puts("found");
    fflush(stdout);
    MPI_Abort(MPI_COMM_WORLD, 0);
  }
  MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Finalize();
  return 0;
}
