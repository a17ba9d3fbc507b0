// Kernels that take a given time. Each ends by itself, so that none can hold a GPU after a failed check.
#pragma once

#include <cuda_runtime.h>

// Longer than any case is watched.
constexpr double for_ever = 90;
constexpr size_t field_size = size_t{1} << 28;

__device__ inline double clock_seconds() {
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds * 1e-9;
}

// Spins and moves no data, as a collective does whose peer never comes.
__global__ void await_flag(volatile float* flag, double seconds) {
  for (const double end = clock_seconds() + seconds; *flag == 0 && clock_seconds() < end;) continue;
}

// Keeps the GPU's memory busy.
__global__ void relax(float* field, size_t size, double seconds) {
  for (const double end = clock_seconds() + seconds; clock_seconds() < end;) {
    for (size_t at = blockIdx.x * blockDim.x + threadIdx.x; at < size; at += gridDim.x * blockDim.x)
      field[at] = field[at] * 0.5F + 1;
  }
}
