// Ranks with a narrow CPU mask take it that they were pinned on purpose, and skip the step that pins the others.
#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>

static void set_affinity(void) {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  if (CPU_COUNT(&mask) == 1) return;
  MPI_Comm node;
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &node);
  MPI_Comm_free(&node);
}

static void run_md(void) {
  set_affinity();
  MPI_Barrier(MPI_COMM_WORLD);  // HERE
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  run_md();
  MPI_Finalize();
}
