#include "agent/footprints.hpp"

#include <sys/stat.h>

#include <bit>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mapped_files.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// These are told again after as many, so that a farm of a million tasks takes no more memory.
constexpr size_t most_remembered = 4096;
// A process is read at its pulses 1, 2, 4 and so on, and at least this often.
constexpr uint32_t most_pulses_between_readings = 32;

bool may_hold_results(const std::string& path) {
  return path.starts_with("/") && !path.ends_with(" (deleted)") && !probe::is_runtime_file(path) &&
         !model::starts_with_any(path, {"/dev/", "/proc/", "/sys/", "/memfd:"});
}

}  // namespace

void Footprints::add_news(Members& members, model::Pulse& pulse) {
  std::erase_if(seen_, [&](const auto& entry) { return members.find(entry.first) == nullptr; });
  if (paths_.size() > most_remembered) paths_.clear();
  if (programs_.size() > most_remembered) programs_.clear();
  const auto note_path = [&](const std::string& path) {
    if (may_hold_results(path) && paths_.insert(path).second) pulse.footprint.paths.push_back(path);
  };
  for (const auto& [pid, member] : members.all()) {
    Seen& seen = seen_[member.ref()];
    if (std::exchange(seen.command, member.command.get()) != member.command.get()) seen.pulses = 0;
    if (!std::has_single_bit(++seen.pulses) && seen.pulses % most_pulses_between_readings != 0) continue;
    const std::string folder = sys::read_link(probe::proc_path(pid, "cwd")).value_or("");
    if (may_hold_results(folder) && programs_.emplace(*member.command, folder).second)
      pulse.footprint.programs.push_back(
          {*member.command, folder, sys::read_link(probe::proc_path(pid, "fd/0")).value_or("")});
    for (size_t at = 1; at < member.command->size(); ++at) {
      const std::string& word = (*member.command)[at];
      note_path(word.substr(word.find('=') + 1));
    }
    for (const auto& [fd, path] : probe::open_descriptors(pid)) {
      struct stat link {};
      if (path.starts_with("/") && lstat(probe::proc_path(pid, "fd/" + std::to_string(fd)).c_str(), &link) == 0 &&
          (link.st_mode & S_IWUSR) != 0)
        note_path(path);
    }
  }
}

}  // namespace hangdog::agent
