// Asks in each way whether some calls are there, and prints the answers. With -DPROFILER it is a profiling library that
// says who called it, and with -DPLUGIN a library that asks for itself.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#if defined(PROFILER)
#include <mpi.h>

int MPI_Barrier(MPI_Comm comm) {
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  printf("called from %s\n", strrchr(caller.dli_fname, '/'));
  return PMPI_Barrier(comm);
}

int MPI_Finalize(void) { return PMPI_Finalize(); }

#elif defined(PLUGIN)

int MPI_Init(int*, char***) __attribute__((weak));
int MPI_Bcast_c(void) __attribute__((weak));

void ask(void) {
  printf("%d %d %d %d\n", MPI_Init != NULL, MPI_Bcast_c != NULL, dlsym(RTLD_DEFAULT, "MPI_Init") != NULL,
         dlsym(RTLD_DEFAULT, "MPI_Allreduce_c") != NULL);
}

#else
#include <mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "ask"))();
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}

#endif
