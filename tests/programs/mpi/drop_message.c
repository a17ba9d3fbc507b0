// A profiling tool that stands in for a broken cable: rank 1's message with tag 9 is accepted and never delivered.
#include <mpi.h>

int MPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  int rank;
  PMPI_Comm_rank(comm, &rank);
  return rank == 1 && tag == 9 ? MPI_SUCCESS : PMPI_Send(data, count, type, to, tag, comm);
}
