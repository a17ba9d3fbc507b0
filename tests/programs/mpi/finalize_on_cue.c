// Rank 0 writes its parent's pid to a named pipe. Once the reader has closed that, all ranks finish.
#include <fcntl.h>
#include <mpi.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char** words) {
  int rank = 0;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    struct pollfd cue = {open(words[1], O_WRONLY), 0, 0};
    dprintf(cue.fd, "%d\n", getppid());
    poll(&cue, 1, -1);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
