// Two ranks. Rank 0 waits in MPI for rank 1; or, for a wait that is not MPI's, in that, with rank 1 in a barrier.
#include "parts.h"

#include <mpi.h>

#define WORLD MPI_COMM_WORLD
enum { kTag = 1, kLateTag = 2, kUnsentTag = 3 };

static int rank, word, words[2];
static MPI_Win window;

static void send_word(void) { MPI_Send(&word, 1, MPI_INT, 0, kTag, WORLD); }
static void receive(void) { MPI_Recv(&word, 1, MPI_INT, 1 - rank, kTag, WORLD, MPI_STATUS_IGNORE); }
static void receive_any(void) { MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, kTag, WORLD, MPI_STATUS_IGNORE); }
static void send_synchronously(void) { MPI_Ssend(&word, 1, MPI_INT, 1, kTag, WORLD); }

static void probe(void) {
  MPI_Probe(1, kTag, WORLD, MPI_STATUS_IGNORE);
  receive();
}

static void wait_for_all(void) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, 1, kTag, WORLD, &request);
  MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
}

static void test_in_loop(void) {
  MPI_Request request;
  MPI_Irecv(&word, 1, MPI_INT, 1, kTag, WORLD, &request);
  for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void barrier(void) { MPI_Barrier(WORLD); }
static void broadcast(void) { MPI_Bcast(&word, 1, MPI_INT, 1, WORLD); }
static void reduce_all(void) { MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, WORLD); }
static void gather(void) { MPI_Gather(&word, 1, MPI_INT, words, 1, MPI_INT, 0, WORLD); }
static void fence(void) { MPI_Win_fence(0, window); }
static void nothing(void) {}

static void split(void) {
  MPI_Comm part;
  MPI_Comm_split(WORLD, 0, rank, &part);
}

static void combine_slowly(void* in, void* inout, int* count, MPI_Datatype* type) { stay_silent(); }

static MPI_Op slow_operation(void) {
  MPI_Op operation;
  MPI_Op_create(combine_slowly, 1, &operation);
  return operation;
}

static void reduce_with_own_operation(void) {
  MPI_Reduce(&word, words, 1, MPI_INT, slow_operation(), 0, WORLD);
  barrier();
}

static int delete_slowly(MPI_Comm comm, int key, void* value, void* state) {
  stay_silent();
  return MPI_SUCCESS;
}

static void free_with_own_callback(void) {
  MPI_Comm copy;
  int key;
  MPI_Comm_dup(WORLD, &copy);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_slowly, &key, NULL);
  if (rank == 0) MPI_Comm_set_attr(copy, key, NULL);
  MPI_Comm_free(&copy);
  barrier();
}

static void reduce_locally(void) {
  static double in[1 << 18], inout[1 << 18];
  in[0] = 1;
  for (double end = now() + arguments.seconds; rank == 0 && now() < end;)
    MPI_Reduce_local(in, inout, 1 << 18, MPI_DOUBLE, MPI_SUM);
  barrier();
}

typedef struct {
  const char* name;
  void (*wait)(void), (*wake)(void);
} Call;

static const Call calls[] = {
    {"mpi-recv", receive, send_word},
    {"mpi-recv-any", receive_any, send_word},
    {"mpi-ssend", send_synchronously, receive},
    {"mpi-probe", probe, send_word},
    {"mpi-waitall", wait_for_all, send_word},
    {"mpi-test-loop", test_in_loop, send_word},
    {"mpi-barrier", barrier, barrier},
    {"mpi-bcast", broadcast, broadcast},
    {"mpi-allreduce", reduce_all, reduce_all},
    {"mpi-gather", gather, gather},
    {"mpi-comm-split", split, split},
    {"mpi-win-fence", fence, fence},
    {"mpi-finalize", nothing, nothing},
    {"mpi-user-op", reduce_with_own_operation, reduce_with_own_operation},
    {"mpi-attribute-callback", free_with_own_callback, free_with_own_callback},
    {"mpi-reduce-local", reduce_locally, reduce_locally},
    {NULL},
};

static void* wake_from_thread(void* call) {
  stay_silent();
  ((const Call*)call)->wake();
  MPI_Send(&word, 1, MPI_INT, 1, kLateTag, WORLD);
  return NULL;
}

static void await_own_thread(void) { MPI_Recv(words, 1, MPI_INT, 1, kLateTag, WORLD, MPI_STATUS_IGNORE); }

static void be_rank_1(const Call* call) {
  if (is(arguments.waker, "nobody")) {
    MPI_Recv(words, 1, MPI_INT, 0, kUnsentTag, WORLD, MPI_STATUS_IGNORE);
  } else if (is(arguments.waker, "thread")) {
    // The main threads of both ranks now wait as in a deadlock.
    REQUIRE(pthread_create(&waker_thread, NULL, wake_from_thread, (void*)call) == 0);
    await_own_thread();
    pthread_join(waker_thread, NULL);
  } else {
    if (is(arguments.waker, "rank")) stay_silent();
    call->wake();
  }
}

static void wait_in(const Call* call) {
  if (call->wait == fence) MPI_Win_create(words, sizeof words, 1, MPI_INFO_NULL, WORLD, &window);
  barrier();
  if (rank == 0) {
    announce_wait();
    call->wait();
  } else {
    be_rank_1(call);
  }
  if (call->wait == fence) MPI_Win_free(&window);
}

// MPI's helper threads inherit the mask, and so leave these signals to the waiter.
static void block_waking_signals(void) {
  const int numbers[] = {SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU, SIGALRM, SIGVTALRM, SIGRTMIN};
  sigset_t set;
  sigemptyset(&set);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&set, numbers[i]);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
}

int main(int argc, char** argv) {
  parse_arguments(argc, argv);
  const Call* call = calls;
  while (call->name && !is(arguments.wait, call->name)) call++;
  if (!call->name) block_waking_signals();
  start_companion();
  int level = call->name && is(arguments.waker, "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
  MPI_Init_thread(&argc, &argv, level, &(int){0});
  MPI_Comm_rank(WORLD, &rank);
  if (call->name) {
    wait_in(call);
  } else {
    barrier();
    if (rank == 0) wait_to_be_woken();
    barrier();
  }
  MPI_Finalize();
  if (rank == 0) announce_end();
}
