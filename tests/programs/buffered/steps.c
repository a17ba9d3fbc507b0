// Prints a step every 0.1 s, and never flushes. Usage: steps COUNT finish|sleep|spin|repeat [MEGABYTES]
// With MEGABYTES, its buffer lies between two pieces of heap of that size.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void* volatile kept;

static void fill_heap(int megabytes) {
  for (int piece = 0; piece < megabytes * 16; ++piece) kept = memset(malloc(1 << 16), 0xff, 1 << 16);
}

int main(int count, char** words) {
  const int megabytes = count > 3 ? atoi(words[3]) : 0;
  const int steps = atoi(words[1]);
  fill_heap(megabytes);
  // Once the pattern has matched, nothing else counts as progress.
  printf("step 0\n");
  fflush(stdout);
  fill_heap(megabytes);
  for (int step = 1; step <= steps; ++step) {
    usleep(100000);
    printf("step %d residual %f\n", step, 1.0 / step);
  }
  while (strcmp(words[2], "finish") != 0) {
    if (strcmp(words[2], "spin") != 0) usleep(100000);
    if (strcmp(words[2], "repeat") == 0) printf("step %d residual %f\n", steps, drand48());
  }
  return 0;
}
