// A preloaded tool that prints what is started with execvp().
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

int execvp(const char* name, char* const* words) {
  dprintf(1, "starts %s\n", name);
  int (*const next)(const char*, char* const*) = dlsym(RTLD_NEXT, "execvp");
  return next(name, words);
}
