// With -DLIBRARY, a serial stand-in for MPI, which has no PMPI names. Otherwise, a program that uses it.
#include <stdio.h>

int MPI_Init(int* argc, char*** argv);
int MPI_Bcast(void* data, int count, int type, int root, int comm);

#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) { return 0; }
int MPI_Bcast(void* data, int count, int type, int root, int comm) { return count + type + root + comm; }
#else
int main(void) {
  MPI_Init(NULL, NULL);
  printf("%d\n", MPI_Bcast(NULL, 1, 20, 300, 4000));
}
#endif
