// Rank 0 waits for an answer to what the last of its OpenMP tasks will send. Each task does little but start the next.
// Usage: chain_of_tasks SECONDS. With 0 there is no task, and both ranks wait for ever.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static time_t end;

static void step(long count) {
  if (count % 100000 != 0 || time(NULL) < end) {
#pragma omp task
    step(count + 1);
  } else {
    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  int level = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const long seconds = strtol(argv[1], NULL, 10);
  end = time(NULL) + seconds;
  if (rank == 0) {
#pragma omp parallel num_threads(2)
#pragma omp master
    {
      if (seconds > 0) {
#pragma omp task
        step(0);
      }
      MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    puts("finished");
  } else {
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return 0;
}
