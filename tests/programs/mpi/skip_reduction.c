// A profiling tool that makes rank 1 of any program wait for a message in place of its 50th reduction.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>

#define NEXT(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

int MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm comm) {
  static int calls;
  int rank;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 1 && ++calls == 50) return NEXT(MPI_Recv)(in, count, type, 0, 12345, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return NEXT(MPI_Allreduce)(out, in, count, type, operation, comm);
}
