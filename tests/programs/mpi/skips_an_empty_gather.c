// The standard forbids a rank with nothing to add to leave out a gather, but MPICH lets it. A long broadcast follows.
// With "hang", each rank first waits in a gather to itself.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int counts[] = {1, 0};
  const int places[] = {0, 1};
  int own = 1;
  int all[2];
  // Every other byte, which MPI packs one by one.
  const int bytes = 400000000;
  MPI_Datatype spread;
  MPI_Type_vector(bytes, 1, 2, MPI_CHAR, &spread);
  MPI_Type_commit(&spread);
  char* field = calloc(bytes, 2);
  if (!field) return 1;
  if (rank == 0) field[2 * (size_t)bytes - 2] = 7;

  if (counts[rank] > 0) MPI_Gatherv(&own, counts[rank], MPI_INT, all, counts, places, MPI_INT, 0, MPI_COMM_WORLD);
  if (argc > 1 && strcmp(argv[1], "hang") == 0) {
    const int each[] = {1, 1};
    MPI_Gatherv(&own, 1, MPI_INT, all, each, places, MPI_INT, rank, MPI_COMM_WORLD);
  }
  MPI_Bcast(field, 1, spread, 0, MPI_COMM_WORLD);
  if (rank == 1) printf("got %d\n", field[2 * (size_t)bytes - 2]);
  free(field);
  MPI_Type_free(&spread);
  MPI_Finalize();
  return 0;
}
