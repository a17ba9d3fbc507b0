// Uses the calls whose arguments the recorder reads or replaces, and prints what they gave. With "hang" it ends in a
// deadlock, which is provable only if every message before it was counted on both sides.
#include <sys/wait.h>

#include "common.h"

static long sum;
static int next, last;

static void note(const MPI_Status* status) { sum = sum * 31 % 1000003 + status->MPI_SOURCE * 7 + status->MPI_TAG; }

static void post(MPI_Request* requests) {
  for (int i = 0; i < 3; ++i) {
    MPI_Irecv(data + 1 + i, 1, MPI_DOUBLE, i ? MPI_ANY_SOURCE : last, i == 2 ? MPI_ANY_TAG : i, WORLD, &requests[i]);
  }
  for (int i = 0; i < 3; ++i) MPI_Isend(data, 1, MPI_DOUBLE, next, i, WORLD, &requests[3 + i]);
  MPI_Irecv(data, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &requests[6]);
  requests[7] = MPI_REQUEST_NULL;
}

static void completions(void) {
  MPI_Request requests[8];
  MPI_Status statuses[8];
  int index, flag, count, indices[8];
  post(requests);
  MPI_Waitall(8, requests, statuses);
  for (int i = 0; i < 3; ++i) note(&statuses[i]);
  for (post(requests), index = 0; index != MPI_UNDEFINED;) MPI_Waitany(8, requests, &index, MPI_STATUS_IGNORE);
  for (post(requests), count = 0; count != MPI_UNDEFINED;)
    MPI_Waitsome(8, requests, &count, indices, MPI_STATUSES_IGNORE);
  for (post(requests), count = 0; count != MPI_UNDEFINED;) MPI_Testsome(8, requests, &count, indices, statuses);
  for (post(requests), flag = 0; !flag;) MPI_Testall(8, requests, &flag, MPI_STATUSES_IGNORE);
  for (post(requests), flag = 0; !flag || index != MPI_UNDEFINED;) MPI_Testany(8, requests, &index, &flag, statuses);
  post(requests);
  for (int i = 0; i < 8; ++i) {
    for (flag = 0; !flag;) MPI_Request_get_status(requests[i], &flag, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;) MPI_Test(&requests[i], &flag, MPI_STATUS_IGNORE);
  }
  MPI_Irecv(data, 1, MPI_DOUBLE, last, 99, WORLD, requests);
  MPI_Cancel(requests);
  MPI_Wait(requests, MPI_STATUS_IGNORE);
}

static void probes(void) {
  static char buffer[1024];
  MPI_Message message;
  MPI_Request request;
  MPI_Status status;
  int flag = 0;
  MPI_Buffer_attach(buffer, sizeof buffer);
  MPI_Bsend(data, 1, MPI_DOUBLE, next, 20, WORLD);
  MPI_Isend(data, 1, MPI_DOUBLE, next, 21, WORLD, &request);
  MPI_Request_free(&request);
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
  note(&status);
  MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
  MPI_Mrecv(data + 1, 1, MPI_DOUBLE, &message, &status);
  note(&status);
  while (!flag) MPI_Improbe(last, MPI_ANY_TAG, WORLD, &flag, &message, MPI_STATUS_IGNORE);
  MPI_Imrecv(data + 1, 1, MPI_DOUBLE, &message, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(data + 1, 1, MPI_DOUBLE, next, 22, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

// Arguments that MPI ignores on a rank hold nonsense there.
static void collectives(void) {
  int all[16] = {0}, mine = rank + 1;
  MPI_Gather(rank ? &mine : MPI_IN_PLACE, rank ? 1 : -5, rank ? MPI_INT : MPI_DATATYPE_NULL, all, rank ? 7 : 1,
             rank ? MPI_DATATYPE_NULL : MPI_INT, 0, WORLD);
  MPI_Scatter(all, 1, rank ? MPI_DATATYPE_NULL : MPI_INT, &mine, 1, MPI_INT, 0, WORLD);
  MPI_Allgather(MPI_IN_PLACE, 3, MPI_DATATYPE_NULL, all, 1, MPI_INT, WORLD);
  sum += mine + all[0];
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_LONG, MPI_SUM, WORLD);
}

static void exercise(void) {
  next = (rank + 1) % size;
  last = (rank + size - 1) % size;
  completions();
  probes();
  collectives();
  if (fork() == 0) _exit(0);
  wait(NULL);
  if (rank == 0) printf("sum %ld\n", sum);
}

CASE(hang) {
  exercise();
  MPI_Recv(data, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);  // at:hang
}

// None of this is progress.
CASE(busy_with_nothing) {
  for (int flag;; usleep(1000)) {
    MPI_Request request;
    MPI_Comm_rank(WORLD, &rank);
    MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Send(data, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
    MPI_Irecv(data, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  static const struct Case cases[] = {ROW(exercise), ROW(hang), ROW(busy_with_nothing)};
  return run_case(argc, argv, cases, sizeof cases / sizeof *cases);
}
