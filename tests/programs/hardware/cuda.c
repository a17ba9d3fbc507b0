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
  // Long enough for its stack to be read while it sleeps, on a busy machine too.
  while (is(device, "stuck")) usleep(20000);
  return 0;
}
