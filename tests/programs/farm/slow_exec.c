// Preloaded into xargs, it holds each child between its fork and its exec, as a busy node does.
#define _GNU_SOURCE
#include <unistd.h>

int execvp(const char* file, char* const argv[]) {
  usleep(700000);
  return execvpe(file, argv, environ);
}
