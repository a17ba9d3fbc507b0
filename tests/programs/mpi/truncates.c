// Prints what MPI_Waitall makes of a wildcard receive that is too short, with the statuses ignored.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int data[2] = {0};
  for (int persistent = 0; persistent < 2; ++persistent) {
    if (rank == 1) {
      MPI_Send(data, 2, MPI_INT, 0, 0, MPI_COMM_WORLD);
      continue;
    }
    MPI_Request request;
    MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    (persistent ? MPI_Recv_init : MPI_Irecv)(data, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
    if (persistent) MPI_Start(&request);
    const int result = MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    printf("returned %d, freed %d\n", result, request == MPI_REQUEST_NULL);
  }
  MPI_Finalize();
  return 0;
}
