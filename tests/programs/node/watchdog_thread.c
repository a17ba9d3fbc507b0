// Runs its arguments from the second on, and has a thread that ends them after 7 s.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;

static void* end_the_child(void* unused) {
  sleep(7);
  kill(child, SIGTERM);
  return unused;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  child = fork();
  if (child == 0) return execv(argv[2], argv + 2);
  pthread_t watchdog;
  pthread_create(&watchdog, NULL, end_the_child, NULL);
  waitpid(child, NULL, 0);
  puts("went on");
  return 0;
}
