// One of two ranks that use NCCL with no framework. Usage: RANK=0|1 collectives CASE SECONDS.
#include <nccl.h>
#include <semaphore.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>

#include "kernels.cuh"

namespace {

using Clock = std::chrono::steady_clock;
constexpr size_t message_size = 1024;

int rank;
ncclComm_t comm;
cudaStream_t stream;
float* field;

void must(int status) {
  if (status == 0) return;
  fprintf(stderr, "rank %d: a call failed with %d: %s\n", rank, status, ncclGetLastError(nullptr));
  exit(2);
}

void say(const char* line) {
  if (rank == 0) puts(line);
  fflush(stdout);
}

void await_file(const char* name) {
  while (access(name, F_OK) != 0) usleep(50'000);
}

// Rank 0 hands it over in a file.
ncclUniqueId shared_id() {
  ncclUniqueId id;
  if (rank == 0) {
    must(ncclGetUniqueId(&id));
    std::ofstream("id.new").write(id.internal, sizeof id.internal);
    must(rename("id.new", "id"));
  }
  await_file("id");
  std::ifstream("id").read(id.internal, sizeof id.internal);
  return id;
}

void queue_reduction() { must(ncclAllReduce(field, field, message_size, ncclFloat, ncclMax, comm, stream)); }

void reduce() {
  queue_reduction();
  must(cudaStreamSynchronize(stream));
}

// The ranks learn through the reduction of each step whether the time of either is up.
void step_for(double seconds, bool as_a_graph) {
  float* flag = field + message_size - 1;
  const auto queue_step = [] {
    relax<<<256, 512, 0, stream>>>(field + message_size, field_size - message_size, 0.005);
    queue_reduction();
  };
  cudaGraphExec_t steps = nullptr;
  if (as_a_graph) {
    cudaGraph_t graph = nullptr;
    must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    queue_step();
    must(cudaStreamEndCapture(stream, &graph));
    must(cudaGraphInstantiateWithFlags(&steps, graph, 0));
    must(cudaGraphDestroy(graph));
  }
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  for (float time_is_up = 0; time_is_up == 0;) {
    time_is_up = Clock::now() > end ? 1 : 0;
    must(cudaMemcpyAsync(flag, &time_is_up, sizeof *flag, cudaMemcpyHostToDevice, stream));
    as_a_graph ? must(cudaGraphLaunch(steps, stream)) : queue_step();
    must(cudaMemcpyAsync(&time_is_up, flag, sizeof *flag, cudaMemcpyDeviceToHost, stream));
    must(cudaStreamSynchronize(stream));
  }
  if (as_a_graph) must(cudaGraphExecDestroy(steps));
}

// Rank 1 never joins the reduction, and rank 0 gives it up.
void give_up_after(double seconds) {
  if (rank == 0) {
    queue_reduction();
    const auto end = Clock::now() + std::chrono::duration<double>(seconds);
    while (cudaStreamQuery(stream) == cudaErrorNotReady && Clock::now() < end) usleep(1000);
    std::ofstream("given-up");
  }
  await_file("given-up");
}

}  // namespace

int main(int, char** words) {
  const std::string name = words[1];
  const double seconds = atof(words[2]);
  rank = atoi(getenv("RANK"));
  sem_t input;
  sem_init(&input, 0, 0);
  must(cudaMalloc(&field, field_size * sizeof *field));
  must(cudaMemset(field, 0, field_size * sizeof *field));
  must(cudaStreamCreate(&stream));
  const ncclUniqueId id = shared_id();
  if (name == "late-rank") say("ready");
  if (name == "late-rank" && rank == 1) sem_wait(&input);  // LATE
  must(ncclCommInitRank(&comm, 2, id, rank));
  reduce();
  say("ready");

  if (name == "quiet" || name == "graphs") {
    step_for(seconds, name == "graphs");
  } else if (name == "long-kernel") {
    if (rank == 1) relax<<<256, 512, 0, stream>>>(field, field_size, seconds);
    reduce();
  } else if (name == "caught-time-out") {
    give_up_after(seconds);
  } else if (name == "skipped-collective") {
    if (rank == 0) reduce();
    sem_wait(&input);  // SKIPPED
  } else if (name == "dead-rank") {
    if (rank == 1) raise(SIGKILL);
    reduce();
  } else if (name == "endless-kernel") {
    if (rank == 1) await_flag<<<16, 32, 0, stream>>>(field, for_ever);
    if (rank == 1) cudaStreamSynchronize(stream);  // ENDLESS
    reduce();
  }
  must(ncclCommAbort(comm));
  say("done");
}
