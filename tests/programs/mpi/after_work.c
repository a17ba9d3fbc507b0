// Hangs that come after many calls of every common kind, when the recorder is on its short paths. Nothing is proven
// unless it has counted each of those messages and requests exactly. For three ranks.
#include "common.h"

enum { ROUNDS = 150, MOST = 300 };

static MPI_Request requests[2 * MOST];
static int next, last;

static void finish_all(int count, long way, MPI_Status* status) {
  int done = 0, index = 0;
  switch (way) {
    case 0:
      MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
      break;
    case 1:
      for (int i = 0; i < count; ++i) MPI_Wait(&requests[i], status);
      break;
    case 2:
      while (index != MPI_UNDEFINED) MPI_Waitany(count, requests, &index, status);
      break;
    case 3:
      while (!done) MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
      break;
    case 4:
      while (!done || index != MPI_UNDEFINED) MPI_Testany(count, requests, &index, &done, status);
      break;
    case 5:
      // Each twice in turn, so that a poll that found nothing is followed by its like, and by another.
      for (int left = count, turn = 0; left > 0; ++turn) {
        MPI_Request* request = &requests[turn / 2 % count];
        MPI_Test(request, &done, turn % 4 == 3 ? MPI_STATUS_IGNORE : status);
        for (left = count; left > 0 && requests[left - 1] == MPI_REQUEST_NULL;) --left;
      }
      break;
    default:
      for (int i = 0; i < count; i += done) MPI_Test(&requests[i], &done, status);
  }
}

// All ranks draw the same numbers.
static void exchange(MPI_Comm comm, int to, int from) {
  const int count = 1 + (int)(lrand48() % (lrand48() % 8 ? 8 : MOST));
  for (int i = 0; i < count; ++i) {
    const long draw = lrand48();
    const int is_real = draw % 11 != 0;
    MPI_Irecv(data + 1 + i, 1, MPI_DOUBLE,
              !is_real    ? MPI_PROC_NULL
              : draw % 37 ? from
                          : MPI_ANY_SOURCE,
              i, comm, &requests[i]);
    (draw % 5 ? MPI_Isend : MPI_Issend)(data, 1, MPI_DOUBLE, is_real ? to : MPI_PROC_NULL, i, comm,
                                        &requests[count + i]);
  }
  MPI_Status status;
  const long way = lrand48() % 14;
  finish_all(2 * count, way / 2, way % 2 ? &status : MPI_STATUS_IGNORE);
  MPI_Sendrecv(data, 1, MPI_INT, to, MOST, data + 1, 1, MPI_INT, from, MOST, comm, MPI_STATUS_IGNORE);
  send_one(to, MOST + 1, comm);
  for (int found = 0; !found;) MPI_Iprobe(from, MOST + 1, comm, &found, MPI_STATUS_IGNORE);
  receive_one(from, MOST + 1, comm);
  MPI_Allreduce(data, data + 1, 1, MPI_DOUBLE, MPI_SUM, comm);
}

static void work(void) {
  next = (rank + 1) % size;
  last = (rank + size - 1) % size;
  srand48(1);
  // The same handle comes back for communicators that number the ranks differently.
  for (int round = 0; round < ROUNDS / 10; ++round) {
    MPI_Comm other;
    int place;
    MPI_Comm_split(WORLD, 0, round % 2 ? rank : -rank, &other);
    MPI_Comm_rank(other, &place);
    for (int step = 0; step < 5; ++step) {
      exchange(WORLD, next, last);
      exchange(other, (place + 1) % size, (place + size - 1) % size);
    }
    MPI_Comm_free(&other);
  }
}

CASE(receive) {
  work();
  MPI_Recv(data, 1, MPI_DOUBLE, last, 0, WORLD, MPI_STATUS_IGNORE);  // at:receive
}

CASE(send) {
  work();
  MPI_Send(data, LARGE, MPI_DOUBLE, next, 0, WORLD);  // at:send
}

CASE(wait_for_all) {
  work();
  MPI_Isend(data, 1, MPI_DOUBLE, next, 17, WORLD, &requests[0]);
  MPI_Irecv(data + 1, 1, MPI_DOUBLE, last, 71, WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);  // at:wait_for_all
}

CASE(other_probe) {
  work();
  for (int polls = 0, found = 0; !found; polls += polls < 100)
    MPI_Iprobe(last, polls < 100 ? 17 : 71, WORLD, &found, MPI_STATUS_IGNORE);
}

CASE(other_root) {
  work();
  for (int step = 0;; ++step) MPI_Bcast(data, LARGE, MPI_DOUBLE, step < 3 || rank < 2 ? 0 : 2, WORLD);  // at:other_root
}

// The same handle comes back for a type of another size.
CASE(other_size) {
  work();
  for (int round = 0;; ++round) {
    MPI_Datatype type;
    MPI_Type_contiguous(round + 1, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    for (int step = 0; step < 4; ++step) {
      MPI_Bcast(data, round == 2 && step == 3 && rank == 0 ? 0 : 1, type, 0, WORLD);
      if (round == 2 && step == 3) MPI_Barrier(WORLD);  // at:other_size
    }
    MPI_Type_free(&type);
  }
}

int main(int argc, char** argv) {
  const struct Case cases[] = {ROW(receive),     ROW(send),       ROW(wait_for_all),
                               ROW(other_probe), ROW(other_root), ROW(other_size)};
  return run_case(argc, argv, cases, sizeof cases / sizeof *cases);
}
