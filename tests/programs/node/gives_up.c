// Runs a command, and dies of its own alarm if that takes over 8 s.
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (fork() == 0) {
    execvp(argv[1], argv + 1);
    return 127;
  }
  alarm(8);
  return wait(NULL) < 0;
}
