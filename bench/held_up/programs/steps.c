// A healthy job whose steps are drawn from a seed. Usage: steps SEED. Built with -DWITH_MPI, it has ranks.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { step_count = 12, message_size = 1 << 16 };

static int rank;
static int size = 1;
static long total;

static void print_lines(int step, int count) {
  for (int line = 0; rank == 0 && line < count; line++) printf("result %d %d %080ld\n", step, line, total);
  fflush(stdout);
}

static void save(int step) {
  char name[32];
  snprintf(name, sizeof name, "state.%d", rank);
  FILE* file = fopen(name, "w");
  if (file == NULL || fprintf(file, "%d %ld\n", step, total) < 0 || fclose(file) != 0) exit(3);
}

static void reduce(void) {
#ifdef WITH_MPI
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
#endif
}

static void pass_round(void) {
#ifdef WITH_MPI
  static char message[message_size];
  MPI_Sendrecv_replace(message, message_size, MPI_CHAR, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#endif
}

int main(int count, char** words) {
  if (count != 2) return 2;
  unsigned seed = strtoul(words[1], NULL, 10);
#ifdef WITH_MPI
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
#endif
  for (int step = 0; step < step_count; step++) {
    total += rank + step;
    print_lines(step, rand_r(&seed) % 4 == 0 ? 200 : 10);
    if (rand_r(&seed) % 2 == 0) reduce();
    if (rand_r(&seed) % 2 == 0) pass_round();
    if (rand_r(&seed) % 3 == 0) save(step);
    usleep(rand_r(&seed) % 60000);
  }
  reduce();
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  print_lines(step_count, 1);
  return 0;
}
