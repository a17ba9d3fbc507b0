#include "sys/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace hangdog::sys {
namespace {

[[noreturn]] void drop_draft_and_fail(const std::string& draft, const std::string& path) {
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  fail(path);
}

}  // namespace

Fd open_to_read(const std::string& path) { return Fd(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)); }

std::optional<std::string> read_file(const std::string& path, size_t limit) {
  const Fd fd = open_to_read(path);
  if (!fd) return std::nullopt;
  return read_all(fd.get(), limit);
}

std::optional<std::string> read_all(int fd, size_t limit) {
  std::string bytes;
  char block[16384];
  while (bytes.size() < limit) {
    const ssize_t count = read(fd, block, std::min(sizeof block, limit - bytes.size()));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) bytes.append(block, count);
  }
  return bytes;
}

std::optional<std::string> read_link(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t length = readlink(path.c_str(), target, sizeof target);
  if (length < 0) return std::nullopt;
  return std::string(target, length);
}

bool is_on_disk(const struct stat& status) {
  constexpr off_t block_bytes = 512;
  // Lustre gives a file on tape one block, whatever its size.
  return status.st_blocks > 1 && status.st_blocks * block_bytes >= status.st_size;
}

std::string absolute(const std::string& path) {
  return path.starts_with('/') ? path : read_link("/proc/self/cwd").value_or("") + "/" + path;
}

std::vector<std::string> list_folder(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
    if (pollfd room{fd, POLLOUT, 0}; count < 0 && errno == EAGAIN) poll(&room, 1, -1);
    if (count > 0) bytes.remove_prefix(count);
  }
  return true;
}

std::string write_draft(const std::string& path, std::string_view bytes) {
  std::string draft = path + ".XXXXXX";
  const int fd = mkostemp(draft.data(), O_CLOEXEC);
  if (fd < 0) fail(path);
  const bool written = write_all(fd, bytes);
  // NFS reports a full disk only at close.
  if (close(fd) != 0 || !written) drop_draft_and_fail(draft, path);
  return draft;
}

void write_file(const std::string& path, std::string_view bytes, unsigned mode) {
  const std::string draft = write_draft(path, bytes);
  chmod(draft.c_str(), mode);
  if (rename(draft.c_str(), path.c_str()) != 0) drop_draft_and_fail(draft, path);
}

void make_folder(const std::string& path) {
  for (size_t at = 0; (at = path.find('/', at + 1)) < path.size() - 1;) mkdir(path.substr(0, at).c_str(), 0777);
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) fail(path);
}

void fail(const std::string& what) { throw std::system_error(errno, std::generic_category(), what); }

}  // namespace hangdog::sys
