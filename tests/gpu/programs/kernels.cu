// Ways to wait for a real GPU, and to hang beside one. Usage: kernels CASE SECONDS.
#include <pthread.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "kernels.cuh"

int main(int, char** words) {
  const std::string name = words[1];
  const double seconds = atof(words[2]);
  float* field = nullptr;
  if (name == "sleeps") cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
  if (cudaMalloc(&field, field_size * sizeof *field) != cudaSuccess) return 2;
  cudaMemset(field, 0, field_size * sizeof *field);
  puts("ready");
  fflush(stdout);

  if (name == "computes" || name == "sleeps") {
    relax<<<256, 512>>>(field, field_size, seconds);
    cudaDeviceSynchronize();
  } else if (name == "asks") {
    relax<<<256, 512>>>(field, field_size, seconds);
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) continue;
  } else if (name == "steps") {
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (std::chrono::steady_clock::now() < end) {
      relax<<<256, 512>>>(field, field_size, 0.005);
      cudaDeviceSynchronize();
    }
  } else if (name == "endless-kernel") {
    await_flag<<<16, 32>>>(field, for_ever);
    cudaDeviceSynchronize();  // ENDLESS
  } else if (name == "locks-twice") {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    pthread_mutex_lock(&mutex);  // LOCKS
  } else if (name == "loops") {
    for (volatile float rest = 1; rest > 0;) continue;  // LOOPS
  }
  puts(cudaDeviceSynchronize() == cudaSuccess ? "done" : "failed");
}
