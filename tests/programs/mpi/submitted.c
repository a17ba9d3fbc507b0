// Says what each rank was given. With "hang", rank 1 then makes another collective call than the rest.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char* variable(const char* name) { return getenv(name) ? getenv(name) : "unset"; }

int main(int count, char** words) {
  int rank = 0;
  int size = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const char* gpus = variable("CUDA_VISIBLE_DEVICES");
  printf("rank %d of %d on %s with %zu letters of GPUs, and %s\n", rank, size, variable("SLURMD_NODENAME"),
         strlen(gpus), variable("SET_IN_THE_SCRIPT"));
  fflush(stdout);
  if (count > 1 && strcmp(words[1], "hang") == 0 && rank == 1) MPI_Barrier(MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  // The PMIx part of Slurm 22.05's srun can deadlock when the components of a heterogeneous step end together.
  if (rank == 0) sleep(1);
  return 0;
}
