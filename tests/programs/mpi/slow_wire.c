// A profiling tool that stands in for a slow adapter, which fills the buffer of a receive with tag 9 a little at a time
// while the rank polls inside MPI. The adapter is a process outside the job, which this only tells where to write.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int MPI_Recv(void* data, int count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status* status) {
  FILE* order = tag == 9 && from == 1 ? fopen("buffer", "w") : NULL;
  if (order) {
    // An adapter pins what it writes to.
    if (mlock(data, 1 << 18) != 0) abort();
    fprintf(order, "%d %p\n", getpid(), data);
    fclose(order);
  }
  return PMPI_Recv(data, count, type, from, tag, comm, status);
}
