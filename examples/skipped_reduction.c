// A common bug: a rank that has nothing to add skips a call that all ranks must make.
#include <mpi.h>
#include <stdio.h>

static void add_up_energy(double own) {
  double total = 0;
  if (own == 0) return;
  MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void finish_step(int rank, int step) {
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("step %d\n", step);
}

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int step = 1; step <= 10; ++step) {
    add_up_energy(rank == 2 && step == 3 ? 0 : 1.5);
    finish_step(rank, step);
  }
  MPI_Finalize();
}
