// A serial program that uses MPI only if it is there.
#include <stdio.h>

int MPI_Init(int*, char***) __attribute__((weak));
int MPI_Comm_rank(int, int*) __attribute__((weak));

int main(int argc, char** argv) {
  int rank = 0;
  if (MPI_Init) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(0, &rank);
  }
  puts(MPI_Init ? "parallel" : "serial");
  return rank;
}
