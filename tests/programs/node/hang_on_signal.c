// Preloaded into any program, it makes that sleep for ever, wherever it stands, on the first real-time signal.
#include <signal.h>
#include <unistd.h>

static void hang(int number) {
  for (;;) pause();
}

__attribute__((constructor)) static void install(void) { signal(SIGRTMIN, hang); }
