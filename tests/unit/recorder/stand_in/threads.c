// Calls the wrappers from threads that come and go, and at last from more of them than the record has room for.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

typedef uintptr_t Handle;
enum { WORLD = 0x101, DOUBLE = 0x214, ANY_SOURCE = -1, MOST_THREADS = 300 };

int MPI_Init(void*, void*);
int MPI_Finalize(void);
int MPI_Type_free(Handle*);
int MPI_Bcast(void*, int, Handle, int, Handle);
int MPI_Comm_split(Handle, int, int, Handle*);
int MPI_Comm_free(Handle*);
int MPI_Isend(void*, int, Handle, int, int, Handle, Handle*);
int MPI_Irecv(void*, int, Handle, int, int, Handle, Handle*);
int MPI_Waitall(int, Handle*, void*);

static pthread_barrier_t all_there;
static int steps;

static void* work(void* unused) {
  for (int step = 0; step < steps; ++step) {
    double value = 0;
    Handle comm, requests[2], type = DOUBLE;
    MPI_Comm_split(WORLD, 0, 0, &comm);
    MPI_Irecv(&value, 1, DOUBLE, ANY_SOURCE, step, comm, &requests[0]);
    MPI_Isend(&value, 1, DOUBLE, 0, step, WORLD, &requests[1]);
    MPI_Waitall(2, requests, 0);
    MPI_Bcast(&value, 1, DOUBLE, 0, comm);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
  }
  pthread_barrier_wait(&all_there);
  return unused;
}

static void run(int count, int steps_each) {
  pthread_t threads[MOST_THREADS];
  steps = steps_each;
  pthread_barrier_init(&all_there, 0, count);
  for (int i = 0; i < count; ++i) pthread_create(&threads[i], 0, work, 0);
  for (int i = 0; i < count; ++i) pthread_join(threads[i], 0);
  pthread_barrier_destroy(&all_there);
}

int main(void) {
  Dl_info library;
  if (!dladdr(dlsym(RTLD_DEFAULT, "MPI_Bcast"), &library) || !strstr(library.dli_fname, "preload")) return 1;
  MPI_Init(0, 0);
  run(4, 500);
  run(8, 100);
  run(MOST_THREADS, 1);
  return MPI_Finalize();
}
