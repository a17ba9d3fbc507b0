// Stands in for libcuda.so.1: a process takes a device, and waits for its kernels.
#include "stand_in.h"

static int device;

int cuDevicePrimaryCtxRetain(void** context, int chosen) {
  char path[PATH_SIZE];
  FILE* users = fopen(gpu_file(path, device = chosen, "pids"), "a");
  fprintf(users, "%d\n", getpid());
  *context = &device;
  return fclose(users);
}

int cuCtxSynchronize(void) {
  while (is(device, "stuck")) usleep(200);
  return 0;
}
