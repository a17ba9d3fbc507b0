// Ways to wait for a real GPU, and to hang beside one. Usage: kernels CASE SECONDS. Every kernel ends by itself.
#include <cuda_runtime.h>
#include <pthread.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

__device__ double clock_seconds() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds * 1e-9;
}

// As a collective does whose peer never comes.
__global__ void await_flag(volatile float* flag, double seconds) {
  for (const double end = clock_seconds() + seconds; *flag == 0 && clock_seconds() < end;) continue;
}

__global__ void relax(float* field, size_t size, double seconds) {
  for (const double end = clock_seconds() + seconds; clock_seconds() < end;) {
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < size; at += gridDim.x * blockDim.x)
      field[at] = field[at] * 0.5F + 1;
  }
}

int main(int, char** words) {
  const std::string name = words[1];
  const double seconds = atof(words[2]);
  const size_t size = size_t{1} << 28;
  float* field = nullptr;
  float result = 0;
  if (name == "sleeps") cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
  if (cudaMalloc(&field, size * sizeof *field) != cudaSuccess) return 2;
  cudaMemset(field, 0, size * sizeof *field);
  puts("ready");
  fflush(stdout);

  if (name == "awaits") {
    await_flag<<<16, 32>>>(field, seconds);
    cudaDeviceSynchronize();  // AWAITS
  } else if (name == "computes" || name == "sleeps") {
    relax<<<256, 512>>>(field, size, seconds);
    cudaDeviceSynchronize();  // COMPUTES
  } else if (name == "copies") {
    relax<<<256, 512>>>(field, size, seconds);
    cudaMemcpy(&result, field, sizeof result, cudaMemcpyDeviceToHost);  // COPIES
  } else if (name == "asks") {
    relax<<<256, 512>>>(field, size, seconds);
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) continue;  // ASKS
  } else if (name == "steps") {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (std::chrono::steady_clock::now() < end) {
      relax<<<256, 512>>>(field, size, 0.005);
      cudaDeviceSynchronize();
    }
  } else if (name == "locks_twice") {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);  // LOCKS
  } else if (name == "loops") {
    for (volatile float rest = 1; rest > 0;) continue;  // LOOPS
  }
  puts(cudaDeviceSynchronize() == cudaSuccess ? "done" : "failed");
}
