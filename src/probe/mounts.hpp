// Which mount a file is on, found without asking any file server.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/snapshot.hpp"

namespace hangdog::probe {

std::vector<model::Mount> parse_mounts(std::string_view mountinfo);
std::optional<model::Mount> mount_of(const std::vector<model::Mount>& mounts, std::string_view path);
std::optional<model::Mount> mount_of(model::Pid pid, std::string_view path);

// `path` with as many of its symbolic links followed as the kernel has cached.
std::string cached_real_path(const std::string& path);
// Whether the kernel remembers that it was asked for, and is not there. Not every file system lets it.
bool is_cached_as_missing(const std::string& path);

// This one does ask the servers, of the files that the process has open for writing. No figure of theirs
// shows a quota, so that is known only from the process's last error.
std::optional<model::FullFile> find_full_file(model::Pid pid, int last_error);

struct FileFacts {
  uint32_t mode = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  model::Seconds unchanged_for{};
  std::optional<model::Seconds> age;  // not every file system knows
};
// From the kernel's cache. That cannot block for /proc/PID/fd/N, but looking up any other path can.
std::optional<FileFacts> cached_facts(const std::string& path);

}  // namespace hangdog::probe
