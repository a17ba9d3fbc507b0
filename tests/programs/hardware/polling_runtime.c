// A runtime in the manner of Charm++: no rank ever blocks, and an idle one polls for its next message. One message
// goes round a ring. Once the file `cut` exists it has tag 9, which mpi/drop_message.c loses.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static int rank, size;

__attribute__((noinline)) static int CmiGetNonLocal(int* step) {
  int arrived;
  MPI_Status status;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &arrived, &status);
  if (arrived) MPI_Recv(step, 1, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return arrived;
}

__attribute__((noinline)) static void CmiHandleMessage(int step) {
  usleep(2000);
  if (rank == 0 && step++ % 10 == 0) printf("step %d\n", step - 1), fflush(stdout);
  MPI_Send(&step, 1, MPI_INT, (rank + 1) % size, access("cut", F_OK) == 0 ? 9 : 1, MPI_COMM_WORLD);
}

__attribute__((noinline)) static void CsdScheduleForever(void) {
  for (int step;;) {
    if (CmiGetNonLocal(&step)) CmiHandleMessage(step);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank == 0) CmiHandleMessage(0);
  CsdScheduleForever();
}
