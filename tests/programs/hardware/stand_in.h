// The stand-in GPUs of a node are the files in $STAND_IN_GPUS/HOST. GPU 1 is in a state while the file 1.STATE exists.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { GPUS = 2, PATH_SIZE = 4096 };

static inline const char* gpu_file(char path[PATH_SIZE], int gpu, const char* name) {
  char host[256];
  gethostname(host, sizeof host);
  snprintf(path, PATH_SIZE, "%s/%s/%d.%s", getenv("STAND_IN_GPUS"), host, gpu, name);
  return path;
}

static inline int is(int gpu, const char* state) {
  char path[PATH_SIZE];
  return access(gpu_file(path, gpu, state), F_OK) == 0;
}
