// A file system that shows one folder at another place, and answers nothing while a third path exists.
// Usage: stalling_fs FOLDER MOUNT_POINT STALL_FILE [MILLISECONDS FOR EACH ANSWER]
// While FOLDER has a file named "over-quota", each write fails as it does on a server that keeps quotas.
// While it has one named "locked-elsewhere", a request for a lock waits, as for a holder on another node.
#define FUSE_USE_VERSION 31
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static int folder;
static const char* stall_file;
static int delay;

static const char* serve(const char* path) {
  while (access(stall_file, F_OK) == 0) usleep(20000);
  if (delay > 0) usleep(delay * 1000);
  return path[1] == '\0' ? "." : path + 1;
}

static int result(long value) { return value < 0 ? -errno : (int)value; }

static int on_getattr(const char* path, struct stat* status, struct fuse_file_info* file) {
  (void)file;
  return result(fstatat(folder, serve(path), status, AT_SYMLINK_NOFOLLOW));
}

static int on_readdir(const char* path, void* list, fuse_fill_dir_t add, off_t offset, struct fuse_file_info* file,
                      enum fuse_readdir_flags flags) {
  (void)offset, (void)file, (void)flags;
  DIR* names = fdopendir(openat(folder, serve(path), O_RDONLY | O_DIRECTORY));
  if (!names) return -errno;
  for (const struct dirent* entry; (entry = readdir(names));) add(list, entry->d_name, NULL, 0, 0);
  return closedir(names);
}

static int on_create(const char* path, mode_t mode, struct fuse_file_info* file) {
  const int fd = openat(folder, serve(path), file->flags, mode | 0666);
  file->fh = fd;
  return fd < 0 ? -errno : 0;
}

static int on_open(const char* path, struct fuse_file_info* file) { return on_create(path, 0, file); }

static int on_read(const char* path, char* bytes, size_t size, off_t offset, struct fuse_file_info* file) {
  serve(path);
  return result(pread((int)file->fh, bytes, size, offset));
}

static int on_write(const char* path, const char* bytes, size_t size, off_t offset, struct fuse_file_info* file) {
  serve(path);
  if (faccessat(folder, "over-quota", F_OK, 0) == 0) return -EDQUOT;
  return result(pwrite((int)file->fh, bytes, size, offset));
}

static int on_release(const char* path, struct fuse_file_info* file) {
  (void)path;
  return result(close((int)file->fh));
}

static int on_mkdir(const char* path, mode_t mode) { return result(mkdirat(folder, serve(path), mode | 0777)); }
static int on_rmdir(const char* path) { return result(unlinkat(folder, serve(path), AT_REMOVEDIR)); }
static int on_unlink(const char* path) { return result(unlinkat(folder, serve(path), 0)); }

static int on_rename(const char* from, const char* to, unsigned flags) {
  (void)flags;
  return result(renameat(folder, serve(from), folder, serve(to)));
}

static int on_statfs(const char* path, struct statvfs* figures) {
  serve(path);
  return result(fstatvfs(folder, figures));
}

static int on_flock(const char* path, struct fuse_file_info* file, int operation) {
  (void)file;
  serve(path);
  while (operation != LOCK_UN && faccessat(folder, "locked-elsewhere", F_OK, 0) == 0) usleep(20000);
  return 0;
}

int main(int count, char** words) {
  static const struct fuse_operations operations = {.getattr = on_getattr,
                                                    .readdir = on_readdir,
                                                    .create = on_create,
                                                    .open = on_open,
                                                    .read = on_read,
                                                    .write = on_write,
                                                    .release = on_release,
                                                    .mkdir = on_mkdir,
                                                    .rmdir = on_rmdir,
                                                    .unlink = on_unlink,
                                                    .rename = on_rename,
                                                    .statfs = on_statfs,
                                                    .flock = on_flock};
  if (count < 4) return 2;
  if (count > 4) delay = atoi(words[4]);
  folder = open(words[1], O_RDONLY | O_DIRECTORY);
  stall_file = words[3];
  char* options[] = {words[0], "-f", "-o", "allow_other,fsname=fileserver:/export", words[2]};
  return fuse_main(5, options, &operations, NULL);
}
