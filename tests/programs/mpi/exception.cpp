// One rank throws, and its handler meets the others in a barrier that they never reach.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <iostream>
#include <stdexcept>

namespace solver {

void advance(int rank) {
  double residual = 1;
  if (rank == 1) throw std::runtime_error("negative density");
  MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

}  // namespace solver

int main(int argc, char** argv) {
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    solver::advance(rank);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    MPI_Barrier(MPI_COMM_WORLD);  // HERE
  }
  MPI_Finalize();
}
