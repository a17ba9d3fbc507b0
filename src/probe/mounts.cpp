#include "probe/mounts.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <sys/statvfs.h>
#include <algorithm>
#include <cerrno>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/proc.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// mountinfo writes a space as \040.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto code = text[at] == '\\' ? model::to_number<int>(text.substr(at + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[at];
    if (code) at += 3;
  }
  return plain;
}

// openat2() with RESOLVE_CACHED, which older headers lack. Kernels before 5.12 refuse it.
sys::Fd open_from_cache(const std::string& path) {
  constexpr long openat2 = 437;
  constexpr uint64_t resolve_cached = 0x20;
  const uint64_t how[] = {O_PATH | O_CLOEXEC, 0, resolve_cached};
  return sys::Fd(static_cast<int>(syscall(openat2, AT_FDCWD, path.c_str(), how, sizeof how)));
}

}  // namespace

std::vector<model::Mount> parse_mounts(std::string_view mountinfo) {
  std::vector<model::Mount> mounts;
  for (const auto line : model::split(mountinfo, '\n')) {
    const auto fields = model::split(line, ' ');
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (fields.size() < 5 || fields.end() - dash < 3) continue;
    mounts.push_back({without_octal_escapes(fields[4]), std::string(dash[1]), without_octal_escapes(dash[2])});
  }
  return mounts;
}

std::optional<model::Mount> mount_of(const std::vector<model::Mount>& mounts, std::string_view path) {
  std::optional<model::Mount> deepest;
  for (const auto& mount : mounts) {
    const size_t length = mount.point.size();
    const bool holds = path.starts_with(mount.point) && (length == 1 || path.size() == length || path[length] == '/');
    if (holds && (!deepest || length >= deepest->point.size())) deepest = mount;
  }
  return deepest;
}

std::optional<model::Mount> mount_of(model::Pid pid, std::string_view path) {
  return mount_of(parse_mounts(sys::read_file(proc_path(pid, "mountinfo")).value_or("")), path);
}

std::string cached_real_path(const std::string& path) {
  for (size_t end = path.size(); end > 0 && end != std::string::npos; end = path.rfind('/', end - 1)) {
    const sys::Fd known = open_from_cache(path.substr(0, end));
    if (!known) continue;
    const std::string real =
        sys::read_link("/proc/self/fd/" + std::to_string(known.get())).value_or(path.substr(0, end));
    return (real == "/" && end < path.size() ? "" : real) + path.substr(end);
  }
  return path;
}

bool is_cached_as_missing(const std::string& path) { return !open_from_cache(path) && errno == ENOENT; }

std::optional<model::FullFile> find_full_file(model::Pid pid, int last_error) {
  std::vector<std::string> own_files;
  for (const auto& [fd, path] : open_descriptors(pid)) {
    const std::string link = proc_path(pid, "fd/" + std::to_string(fd));
    if (!path.starts_with("/") || !S_ISREG(cached_facts(link).value_or(FileFacts{}).mode) ||
        (open_flags_in(fdinfo_of(pid, fd)) & O_ACCMODE) == O_RDONLY)
      continue;
    if (struct statvfs figures{}; statvfs(link.c_str(), &figures) == 0 && figures.f_blocks > 0 && figures.f_bavail == 0)
      return model::FullFile{path, mount_of(pid, path).value_or(model::Mount{}).point};
    if (fd > STDERR_FILENO) own_files.push_back(path);
  }
  if (last_error != EDQUOT && last_error != ENOSPC) return std::nullopt;
  return model::FullFile{own_files.size() == 1 ? own_files[0] : "", "", last_error == EDQUOT};
}

std::optional<FileFacts> cached_facts(const std::string& path) {
  struct statx facts {};
  if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_BASIC_STATS | STATX_BTIME, &facts) != 0)
    return std::nullopt;
  const double changed = facts.stx_mtime.tv_sec + facts.stx_mtime.tv_nsec * 1e-9;
  std::optional<model::Seconds> age;
  if ((facts.stx_mask & STATX_BTIME) != 0)
    age = model::Seconds(sys::wall_clock() - (facts.stx_btime.tv_sec + facts.stx_btime.tv_nsec * 1e-9));
  return FileFacts{facts.stx_mode, makedev(facts.stx_dev_major, facts.stx_dev_minor),          facts.stx_ino,
                   facts.stx_size, model::Seconds(std::max(0.0, sys::wall_clock() - changed)), age};
}

}  // namespace hangdog::probe
