// Serves one program as MOUNT/program. Stop it, and the mount is dead. Usage: one_file_mount FILE MOUNT
#define FUSE_USE_VERSION 31
#include <fuse.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int file;

static int describe(const char* path, struct stat* facts, struct fuse_file_info* info) {
  (void)info;
  if (strcmp(path, "/") != 0) return fstat(file, facts);
  facts->st_mode = S_IFDIR | 0755;
  return 0;
}

static int read_part(const char* path, char* into, size_t size, off_t offset, struct fuse_file_info* info) {
  (void)path, (void)info;
  return (int)pread(file, into, size, offset);
}

static void* announce(struct fuse_conn_info* connection, struct fuse_config* settings) {
  (void)connection, (void)settings;
  dprintf(1, "ready\n");
  return NULL;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  file = open(words[1], O_RDONLY);
  const struct fuse_operations operations = {.getattr = describe, .read = read_part, .init = announce};
  char* options[] = {words[0], "-f", "-s", words[2]};
  return fuse_main(4, options, &operations, NULL);
}
