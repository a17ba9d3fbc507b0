// Loops in the way that its argument names. Some can never end; the others only look like that.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static const char* way;
static volatile int flag;
static volatile double value = 1;
static volatile uint64_t counter;

static int is(const char* name) { return strcmp(way, name) == 0; }

static void set_flag(int number) { flag = number; }

static void* set_flag_later(void* unused) {
  sleep(3600);
  flag = 1;
  return unused;
}

// These two leave no trace in the registers.
static void count_in_memory(void) {
#ifdef __x86_64__
  __asm__ volatile("1: incq %0; jz 2f; xor %%eax, %%eax; jmp 1b; 2:" : "+m"(counter) : : "rax");
#else
  while (++counter != 0) continue;
#endif
}

static void watch_cycle_counter(void) {
#ifdef __x86_64__
  __asm__ volatile("1: rdtsc; test %%edx, %%edx; js 2f; xor %%eax, %%eax; xor %%edx, %%edx; jmp 1b; 2:" ::
                       : "rax", "rdx");
#else
  __asm__ volatile("1: mrs x0, cntvct_el0; tbnz x0, 63, 2f; mov x0, 0; b 1b; 2:" ::: "x0");
#endif
}

int main(int count, char** words) {
  way = words[count - 1];
  volatile int* awaited = &flag;
  pthread_t thread;
  if (is("thread")) pthread_create(&thread, NULL, set_flag_later, NULL);
  if (is("handler")) signal(SIGUSR1, set_flag);
  if (is("crash-handler")) signal(SIGSEGV, set_flag);
  if (is("shared")) awaited = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (is("mapped-file")) awaited = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fileno(tmpfile()), 0);
  if (is("mapped-file") && ftruncate(3, 4096) != 0) return 2;
  dprintf(1, "ready\n");

  if (is("round-off")) {
    while (value + 1e-20 < 2) value += 1e-20;
  } else if (is("oscillates")) {
    while (value != 0) value = -value;
  } else if (is("access")) {
    while (access("/no/such/file", F_OK) != 0) continue;
  } else if (is("clock")) {
    for (const time_t end = time(NULL) + 3600; time(NULL) < end;) continue;
  } else if (is("registers")) {
    for (uint64_t state = 1; state != 0; state = state * 6364136223846793005U + 1) __asm__ volatile("" : "+r"(state));
  } else if (is("float-registers")) {
    for (double sum = 0; sum < 1e15 * value;) sum += 1;
  } else if (is("memory")) {
    count_in_memory();
  } else if (is("cycles")) {
    watch_cycle_counter();
  } else {
    while (*awaited == 0) continue;
  }
  return 0;
}
