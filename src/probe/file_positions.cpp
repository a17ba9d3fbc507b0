#include "probe/file_positions.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mapped_files.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {

void FilePositions::update(model::Pid parent, const std::vector<std::pair<int, std::string>>& descriptors) {
  constexpr size_t most_files = 32;
  auto known = std::exchange(files_, {});
  // One end of a splice is always a pipe.
  if (std::ranges::none_of(descriptors, [](const auto& entry) { return entry.second.starts_with("pipe:"); })) return;
  for (const auto& [fd, path] : descriptors) {
    const bool is_file =
        path.starts_with("/dev/shm/") ||
        (path.starts_with("/") && !model::starts_with_any(path, {"/dev/", "/proc/", "/sys/", "/memfd:"}));
    if (is_file && files_.size() < most_files && !is_runtime_file(path) &&
        sys::read_link(proc_path(parent, fmt::format("fd/{}", fd))) != path) {
      files_[fd] = known[fd];
    }
  }
}

bool FilePositions::moved(model::Pid pid) {
  bool moved = false;
  for (auto& [fd, known] : files_) {
    const std::string text = fdinfo_of(pid, fd);
    const int flags = open_flags_in(text);
    const auto facts = cached_facts(proc_path(pid, fmt::format("fd/{}", fd)));
    // splice() does not append. A log that others append to does grow.
    if (!facts || !S_ISREG(facts->mode) || (flags & O_APPEND) != 0) continue;
    const Position now{facts->inode, number_in(text, "pos:").value_or(0),
                       (flags & O_ACCMODE) == O_RDONLY ? 0 : facts->size};
    const Position before = std::exchange(known, now);
    moved |= now.inode == before.inode && (now.offset > before.offset || now.size > before.size);
  }
  return moved;
}

}  // namespace hangdog::probe
