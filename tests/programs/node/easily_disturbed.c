// Does something that a stop would spoil until the file "enough" is there, and prints how often it was spoiled.
// Usage: easily_disturbed large_reads|own_tracer|sandboxed|many_children
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int large_reads(void) {
  static char bytes[96 << 20];
  const int source = open("/dev/urandom", O_RDONLY);
  const ssize_t count = read(source, bytes, sizeof bytes);
  close(source);
  return count != sizeof bytes;
}

static pid_t child_that(int spins) {
  const pid_t child = fork();
  if (child != 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (volatile long turns = 0;; ++turns) {
    if (!spins) pause();
  }
}

static int own_tracer(void) {
  static pid_t child;
  if (child == 0) child = child_that(1);
  usleep(200);
  if (ptrace(PTRACE_SEIZE, child, 0, 0) != 0) return 1;
  ptrace(PTRACE_INTERRUPT, child, 0, 0);
  waitpid(child, NULL, 0);
  return ptrace(PTRACE_DETACH, child, 0, 0) != 0;
}

static int sandboxed(void) {
  static int filtered;
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_restart_syscall, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  if (!filtered++ && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
                      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) != 0))
    return 1;
  for (volatile int turns = 0; turns < 500000; ++turns) continue;
  return usleep(50) != 0;
}

static int many_children(void) {
  static int children;
  for (; children < 60; ++children) child_that(0);
  usleep(500);
  const pid_t child = fork();
  if (child == 0) _exit(0);
  return child < 0 || waitpid(child, NULL, 0) != child;
}

int main(int count, char** words) {
  if (count != 2) return 2;
  int (*const step)(void) = strcmp(words[1], "large_reads") == 0  ? large_reads
                            : strcmp(words[1], "own_tracer") == 0 ? own_tracer
                            : strcmp(words[1], "sandboxed") == 0  ? sandboxed
                                                                  : many_children;
  int spoiled = 0;
  while (access("enough", F_OK) != 0) spoiled += step();
  printf("%d\n", spoiled);
}
