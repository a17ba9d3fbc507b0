// Injects one fault into one rank of any Open MPI program: FAULT, FAULT_RANK, and FAULT_AFTER seconds since its first
// reduction or send. It notes that in the file "injected". Built with -DBELOW, it goes under the recorder, and loses
// messages.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

static double began;
static int injected;

static int is_due(const char* fault) {
  static int rank = -1;
  if (began == 0 || strcmp(getenv("FAULT"), fault) != 0) return 0;
  if (rank < 0) PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank != atoi(getenv("FAULT_RANK")) || PMPI_Wtime() < began + atof(getenv("FAULT_AFTER"))) return 0;
  if (!injected) close(creat("injected", 0600));
  return ++injected;
}

#ifdef BELOW

// From then on, as with a broken cable, nothing that it sends arrives. The file "unreached" lists for whom it was
// meant.
static int destination(int rank, MPI_Comm comm) {
  if (began == 0) began = PMPI_Wtime();
  if (rank == MPI_PROC_NULL || !is_due("lost-message")) return rank;
  MPI_Group group;
  MPI_Group world;
  int peer = 0;
  PMPI_Comm_group(comm, &group);
  PMPI_Comm_group(MPI_COMM_WORLD, &world);
  PMPI_Group_translate_ranks(group, 1, &rank, world, &peer);
  const int file = open("unreached", O_WRONLY | O_CREAT | O_APPEND, 0600);
  dprintf(file, "%d\n", peer);
  close(file);
  return MPI_PROC_NULL;
}

int MPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return NEXT(PMPI_Send)(data, count, type, destination(to, comm), tag, comm);
}

// Fortran's bindings call this.
int PMPI_Send(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm) {
  return MPI_Send(data, count, type, to, tag, comm);
}

int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request* request) {
  return NEXT(PMPI_Isend)(data, count, type, destination(to, comm), tag, comm, request);
}

int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status) {
  return NEXT(PMPI_Sendrecv)(out, out_count, out_type, destination(to, comm), out_tag, in, in_count, in_type, from,
                             in_tag, comm, status);
}

#else

static void stall(void) {
  static const char block[4096];
  int ends[2];
  if (is_due("stop")) raise(SIGSTOP);  // here: stop
  for (volatile long pass = is_due("more-work") ? atol(getenv("FAULT_SIZE")) : 0; pass > 0; --pass) continue;
  for (volatile unsigned long pass = is_due("endless-loop"); pass > 0; ++pass) continue;  // here: endless-loop
  if (is_due("blocked-write") && pipe(ends) == 0) {
    while (write(ends[1], block, sizeof block) > 0) continue;  // here: blocked-write
  }
}

int MPI_Sendrecv(const void* out, int out_count, MPI_Datatype out_type, int to, int out_tag, void* in, int in_count,
                 MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status* status) {
  stall();
  return NEXT(MPI_Sendrecv)(out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status);
}

int MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm comm) {
  int size = 0;
  int bytes = 0;
  if (began == 0) began = PMPI_Wtime();
  stall();
  PMPI_Comm_size(comm, &size);
  if (size == 1 || !is_due("skipped-collective")) return NEXT(MPI_Allreduce)(out, in, count, type, operation, comm);
  PMPI_Type_size(type, &bytes);
  if (out != MPI_IN_PLACE) memcpy(in, out, (size_t)count * bytes);
  return MPI_SUCCESS;
}

#endif
