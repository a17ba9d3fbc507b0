#include "probe/lock_files.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <dirent.h>
#include <map>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/deadline.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::probe {
namespace {

constexpr size_t most_lock_names = 2000;

// With how often each is there, but for the copy that a listing of its folder has left in the buffer of readdir().
using LockNames = std::map<std::string, int>;

void add_lock_names(std::string_view memory, LockNames& names) {
  const auto is_text = [](char letter) { return letter >= ' ' && letter <= '~'; };
  for (const std::string_view needle : {"lock", "LOCK", "Lock", ".lck", ".pid"}) {
    for (size_t at = 0; names.size() < most_lock_names && (at = memory.find(needle, at)) != std::string_view::npos;) {
      size_t first = at;
      while (first > 0 && at - first < 1024 && is_text(memory[first - 1])) --first;
      while (at < memory.size() && at - first < 2048 && is_text(memory[at])) ++at;
      const std::string_view text = memory.substr(first, at - first);
      const bool is_listed = first > 0 && (memory[first - 1] == DT_REG || memory[first - 1] == DT_DIR);
      if (is_named_like_a_lock(text)) names[std::string(text)] += is_listed ? 0 : 1;
      for (const auto word : model::words(text)) {
        if (word != text && is_named_like_a_lock(word)) ++names[std::string(word)];
      }
    }
  }
}

// Runtimes with a collector reserve far more than they use, so only pages that have been touched are read.
std::string read_touched_pages(Pid pid, int pagemap, const Mapping& mapping, size_t most) {
  constexpr size_t most_pages = size_t{1} << 16;
  const size_t page = getpagesize();
  std::vector<uint64_t> entries(std::min(mapping.size() / page, most_pages), ~uint64_t{0});
  if (!mapping.path.starts_with("/") &&
      pread(pagemap, entries.data(), entries.size() * 8, static_cast<off_t>(value_of(mapping.start) / page * 8)) < 0)
    return "";
  const auto is_present = [](uint64_t entry) { return entry >> 63 != 0; };
  std::string memory;
  for (auto end = entries.begin(); end != entries.end() && memory.size() < most;) {
    const auto first = std::find_if(end, entries.end(), is_present);
    end = std::find_if_not(first, entries.end(), is_present);
    const size_t before = memory.size();
    memory.resize(std::min(before + (end - first) * page, most));
    read_memory(pid, mapping.start + (first - entries.begin()) * page,
                std::as_writable_bytes(std::span(memory).subspan(before)));
  }
  return memory;
}

bool holds_a_lock_on(Pid pid, const std::string& path) {
  const std::string real_path = cached_real_path(path);
  return std::ranges::any_of(open_descriptors(pid), [&](const auto& descriptor) {
    return descriptor.second == real_path && value_in(fdinfo_of(pid, descriptor.first), "lock:");
  });
}

// Many lock files hold a pid, and then perhaps a host.
void read_owner(model::LockFile& lock) {
  struct stat status {};
  if (lstat(lock.path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  const std::string text = sys::read_file(lock.path).value_or("");
  const auto words = model::words(text);
  if (words.empty() || words.size() > 2) return;
  lock.owner = std::max(model::to_number<Pid>(words[0]).value_or(0), 0);
  if (lock.owner == 0 || words.size() == 1) return;
  lock.owner_host = model::printable(model::shortened(words[1], 64));
  if (model::split(lock.owner_host, '.')[0] == model::split(sys::host_name(), '.')[0])
    lock.owner_lives = read_stat(lock.owner).has_value();
}

}  // namespace

bool is_named_like_a_lock(std::string_view path) {
  std::string name(model::base_name(path));
  std::transform(name.begin(), name.end(), name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  // A package manager's list of versions is called a lock too.
  if (model::is_one_of(name, {"uv.lock", "pixi.lock", "poetry.lock", "pdm.lock", "pipfile.lock", "cargo.lock",
                              "yarn.lock", "renv.lock", "spack.lock", "flake.lock"}))
    return false;
  if (name.ends_with(".lck") || name.ends_with(".pid") || name.ends_with(".pidfile") ||
      model::starts_with_any(name, {"lock_", "lock-", ".lock"})) {
    return !name.ends_with(".py") && !name.ends_with(".c");
  }
  for (const std::string_view ending : {"lock", "lockfile", "lockdir", "lock.d", "lock.txt"}) {
    if (!name.ends_with(ending)) continue;
    const size_t start = name.size() - ending.size();
    if (start == 0 || model::contains("._-", name.substr(start - 1, 1))) return true;
  }
  return false;
}

std::optional<model::LockFile> find_lock_file(Pid pid, const MemoryMap& map) {
  constexpr size_t most_of_a_mapping = size_t{4} << 20;
  size_t budget = size_t{48} << 20;
  const std::string executable = sys::read_link(proc_path(pid, "exe")).value_or("");
  LockNames names;
  const sys::Fd pagemap = sys::open_to_read(proc_path(pid, "pagemap"));
  // From the top: the stack, with the arguments, comes first.
  for (auto mapping = map.rbegin(); mapping != map.rend() && budget > 0; ++mapping) {
    const bool data = mapping->writable && !mapping->shared && !mapping->path.starts_with("/");
    if (!mapping->readable || !(data || mapping->path == executable)) continue;
    const std::string memory = read_touched_pages(pid, pagemap.get(), *mapping, std::min(most_of_a_mapping, budget));
    budget -= memory.size();
    add_lock_names(memory, names);
  }

  const std::string folder = sys::read_link(proc_path(pid, "cwd")).value_or("");
  std::optional<model::LockFile> newest;
  // Python keeps the names of all files in the folders that it imports from.
  const bool lists_folders = model::base_name(executable).starts_with("python");
  const auto command = lists_folders ? read_command(pid) : std::vector<std::string>();
  const auto script = std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
  const std::string source =
      script == command.end()
          ? ""
          : sys::read_file((script->starts_with("/") ? "" : folder + "/") + *script, most_of_a_mapping).value_or("");
  for (const auto& [name, copies] : names) {
    if (lists_folders && copies < 2 && !model::contains(name, "/") && !model::contains(source, name)) continue;
    const std::string path = name.starts_with("/") ? name : folder + "/" + name.substr(name.starts_with("./") ? 2 : 0);
    struct stat status {};
    if (model::is_one_of(path, {"/var/lock", "/run/lock"}) || lstat(path.c_str(), &status) != 0) continue;
    // A lock holds no more than the name of its owner.
    if (S_ISDIR(status.st_mode) ? (folder + "/").starts_with(path + "/") || sys::list_folder(path).size() > 1
                                : status.st_size > 1024)
      continue;
    if (holds_a_lock_on(pid, path)) continue;
    const model::Seconds age(std::max(0.0, sys::wall_clock() - status.st_mtim.tv_sec - status.st_mtim.tv_nsec * 1e-9));
    if (!newest || age < newest->age) newest = model::LockFile{path, age};
  }
  if (newest) read_owner(*newest);
  return newest;
}

}  // namespace hangdog::probe
