// Blocks or spins in the way that its argument names, below main, outer and middle.
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static const char* way;
static volatile int go_on = 1;
static void* volatile kept;

static int is(const char* name) { return strcmp(way, name) == 0; }
static void ready(void) { dprintf(1, "ready\n"); }

APART static void block(void) {
  while (go_on) pause();  // block
}

APART static void spin(void) {
  while (go_on) continue;  // spin
}

APART static void read_clock(void) {
  struct timespec now;
  while (go_on) clock_gettime(CLOCK_MONOTONIC, &now);
}

APART static double diverge(double value) {
  while (go_on && !(value > 1)) value = value / (value + 1);
  return value;
}

APART static void descend(int depth, void (*bottom)(void)) {
  if (depth == 0) bottom();
  if (depth > 0) descend(depth - 1, bottom);
  kept = NULL;
}

// Its unused space holds the frames of calls that have returned.
APART static void block_over_litter(size_t size) {
  char fixed[600];
  kept = fixed;
  kept = alloca(size);
  while (go_on) pause();
}

static void block_in_handler(int number) {
  (void)number;
  block();
}

static void* block_thread(void* unused) {
  block();
  return unused;
}

static void start_threads(int count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  pthread_t thread;
  while (count-- > 0) pthread_create(&thread, &small, block_thread, NULL);
}

APART static void middle(void) {
  if (is("threads")) start_threads(1000);
  if (is("no-main-thread")) start_threads(1);
  descend(30, ready);
  if (is("litter")) block_over_litter(strlen(way) * 100);
  if (is("spin")) spin();
  if (is("clock")) read_clock();
  if (is("nan")) printf("%f", diverge(strtod("nan", NULL)));
  if (is("deep")) descend(100000, block);
  if (is("handler")) raise(SIGUSR1);
  if (is("no-main-thread")) pthread_exit(NULL);
  if (is("brief")) {
    ualarm(1 + getpid() % 7 * 1000, 0);
    spin();
  }
  block();  // middle
}

APART static void outer(void) { middle(); }

int main(int count, char** words) {
  way = words[count - 1];
  signal(SIGUSR1, block_in_handler);
  if (is("litter-in-main")) {
    descend(30, ready);
    kept = alloca(strlen(way) * 40);
    while (go_on) pause();
  }
  outer();
  return 0;
}
