// Preloaded. The process crashes when it has flushed a file that ends in a frame with one of the texts in CRASH_ON,
// which are separated by commas. Each text strikes once in the working folder.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static void read_the_end(int fd, char* end, size_t room) {
  char path[64];
  snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
  struct stat status;
  if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) return;
  const int file = open(path, O_RDONLY);
  if (pread(file, end, room, status.st_size > (off_t)room ? status.st_size - (off_t)room : 0) < 0) end[0] = '\0';
  close(file);
}

int fflush(FILE* stream) {
  const int result = ((int (*)(FILE*))dlsym(RTLD_NEXT, "fflush"))(stream);
  const char* wanted = getenv("CRASH_ON");
  if (stream == NULL || wanted == NULL) return result;
  char end[8192] = "";
  read_the_end(fileno(stream), end, sizeof end - 1);
  char* texts = strdupa(wanted);
  char mark[] = "crashed-a";
  for (const char* text; (text = strsep(&texts, ",")) != NULL; ++mark[8]) {
    if (strstr(end, text) == NULL || mkdir(mark, 0700) != 0) continue;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
  }
  return result;
}
