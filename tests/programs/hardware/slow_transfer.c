// Rank 0 sends 1 GB, of which nothing is taken: for hangdog, as a transfer over RDMA, it shows only in a port's
// counters.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    puts("sending");
    fflush(stdout);
    MPI_Send(malloc(1 << 30), 1 << 30, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  }
  pause();
}
