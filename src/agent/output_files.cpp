#include "agent/output_files.hpp"

#include <sys/inotify.h>
#include <sys/stat.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/file_locks.hpp"
#include "probe/mounts.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// The job's output may be on a dead mount, and holds up a pulse for no longer than this.
constexpr sys::Seconds output_read_limit{0.5};

// A watch is a line such as "inotify wd:1 ino:5531 sdev:800001 mask:18 ignored_mask:0".
bool watches_for_readers(model::Pid pid) {
  for (const auto& [fd, name] : probe::open_descriptors(pid)) {
    const std::string watches = name == "anon_inode:inotify" ? probe::fdinfo_of(pid, fd) : "";
    for (const std::string_view field : model::words(watches)) {
      if (!field.starts_with("mask:")) continue;
      const uint32_t events = model::to_number<uint32_t>(field.substr(field.find(':') + 1), 16).value_or(0);
      if ((events & (IN_OPEN | IN_ACCESS | IN_CLOSE_NOWRITE)) != 0) return true;
    }
  }
  return false;
}

}  // namespace

bool would_notice_a_reader(Members& members) {
  bool any = false;
  for (auto& [pid, member] : members.all()) {
    // Listing descriptors costs, so only those are asked that may have begun to wait since the last time.
    if (member.stat.state == 'S' && !member.recorder) {
      const auto cpu_time = probe::read_cpu_time(pid);
      if (std::exchange(member.cpu_time_at_last_check, cpu_time) != cpu_time)
        member.watches_for_readers = watches_for_readers(pid);
    }
    any |= member.watches_for_readers;
  }
  return any;
}

OutputFiles find_output_files(const std::vector<Member*>& members, bool standard_only) {
  OutputFiles files;
  for (const Member* member : members) {
    std::vector<std::pair<int, std::string>> descriptors{{1, "/"}, {2, "/"}};
    if (!standard_only) descriptors = probe::open_descriptors(member->pid);
    for (const auto& [fd, path] : descriptors) {
      if (!path.starts_with("/") || model::starts_with_any(path, {"/dev/", "/proc/", "/sys/", "/memfd:"})) continue;
      const std::string handle = probe::proc_path(member->pid, "fd/" + std::to_string(fd));
      const auto facts = probe::cached_facts(handle);
      struct stat link {};
      if (!facts || !S_ISREG(facts->mode) || lstat(handle.c_str(), &link) != 0 || (link.st_mode & S_IWUSR) == 0)
        continue;
      if (!files.contains({facts->device, facts->inode}) && probe::holds_a_lease(member->pid, fd)) continue;
      OutputFile& file = files.try_emplace({facts->device, facts->inode}, OutputFile{handle, path}).first->second;
      if (file.path == "/") file.path = sys::read_link(handle).value_or("/");
      file.tasks.insert(member->identity.part.task);
      file.writers.insert(member->pid);
      file.standard |= fd == 1 || fd == 2 || member->program == "tee";
    }
  }
  return files;
}

std::string OutputReader::read_on(const OutputFile& file, std::optional<uint64_t>& offset, size_t most) {
  if (!reading_.expired()) return "";
  const auto reading = std::make_shared<int>();
  reading_ = reading;
  const auto read = sys::within(output_read_limit, [reading, handle = file.handle, from = offset.value_or(0), most] {
    const sys::Fd fd = sys::open_to_read(handle);
    // The process through which we reach it has just ended.
    if (!fd) return std::pair(from, std::string());
    const uint64_t size = std::max<off_t>(lseek(fd.get(), 0, SEEK_END), 0);
    const uint64_t start = std::max(from > size ? 0 : from, size - std::min(size, most));
    lseek(fd.get(), static_cast<off_t>(start), SEEK_SET);
    return std::pair(start, sys::read_all(fd.get(), most).value_or(""));
  });
  if (!read) return "";
  reading_.reset();
  offset = read->first + read->second.size();
  return read->second;
}

}  // namespace hangdog::agent
