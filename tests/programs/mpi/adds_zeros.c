// One MPI_Accumulate of zeros, which changes none of the program's data. Open MPI 5 sends the elements one at a time,
// so it takes seconds where the ranks share a CPU and do not yield it.
#include <mpi.h>
#include <stdio.h>

enum { most_elements = 100000 };
static double zeros[2 * most_elements];
static double field[2 * most_elements];

static double seconds_to_add(int elements, int rank, MPI_Win window) {
  MPI_Datatype every_other;
  MPI_Type_vector(elements, 1, 2, MPI_DOUBLE, &every_other);
  MPI_Type_commit(&every_other);
  const double began = MPI_Wtime();
  if (rank == 0) MPI_Accumulate(zeros, 1, every_other, 1, 0, 1, every_other, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Type_free(&every_other);
  return MPI_Wtime() - began;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win window;
  MPI_Win_create(field, sizeof field, sizeof field[0], MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  // A short trial tells how many elements take eight seconds here.
  const int trial = 40;
  const double enough = 8 * trial / seconds_to_add(trial, rank, window);
  const double seconds = seconds_to_add(enough < most_elements ? (int)enough : most_elements, rank, window);
  if (rank == 0) printf("%.1f\n", seconds);
  MPI_Win_free(&window);
  MPI_Finalize();
  return 0;
}
