#include "symbols/resolver.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "symbols/debug_info.hpp"
#include "symbols/elf_file.hpp"
#include "symbols/names.hpp"
#include "sys/file.hpp"

namespace hangdog::symbols {
namespace {

constexpr uint64_t most_packed_bytes = uint64_t{64} << 20;

std::unique_ptr<ElfFile> open_build(const std::string& path, const std::string& build_id) {
  auto file = ElfFile::open(path);
  return file && file->build_id() == build_id ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> open_module(const model::Module& module, model::Pid pid) {
  if (!module.path.starts_with('/')) return nullptr;
  const auto process = fmt::format("/proc/{}", pid);
  const auto deleted = module.path + " (deleted)";
  std::vector<std::string> paths{process + "/root" + module.path, module.path};
  // A build id tells the right file from a namesake, and the plain path outlasts the process.
  if (!module.build_id.empty()) std::swap(paths[0], paths[1]);
  if (sys::read_link(process + "/exe") == deleted) paths.insert(paths.begin(), process + "/exe");
  for (const auto& path : paths) {
    if (auto file = open_build(path, module.build_id)) return file;
  }
  // Only a privileged user may open these.
  const auto mapped = process + "/map_files/";
  for (const auto& range : sys::list_folder(mapped)) {
    if (sys::read_link(mapped + range) == deleted) return open_build(mapped + range, module.build_id);
  }
  return nullptr;
}

// Only one that lies beside the module. The system's are large, and describe code that the user did not write.
std::unique_ptr<ElfFile> open_debug_file(const ElfFile& file) {
  GElf_Word checksum = 0;
  const char* name = dwelf_elf_gnu_debuglink(file.elf(), &checksum);
  if (name == nullptr) return nullptr;
  const auto folder = file.path().substr(0, file.path().rfind('/'));
  for (const char* between : {"/", "/.debug/"}) {
    if (auto found = open_build(folder + between + name, file.build_id())) return found;
  }
  return nullptr;
}

using KnownPlaces = std::map<uint64_t, std::vector<model::Place>>;  // by offset

// `offsets` are rising. None is added if the module cannot be opened.
void add_places(const model::Module& module, model::Pid pid, const std::vector<uint64_t>& offsets, KnownPlaces& known) {
  const auto file = open_module(module, pid);
  if (!file) return;
  const auto debug_file = open_debug_file(*file);
  const ElfFile& richest = debug_file ? *debug_file : *file;
  const auto debug_info = richest.packed_bytes() <= most_packed_bytes ? DebugInfo::open(richest.elf()) : nullptr;
  const auto symbols = richest.symbols_at(offsets);
  for (size_t index = 0; index < offsets.size(); ++index) {
    auto& places = known[offsets[index]];
    if (debug_info) places = debug_info->places_at(offsets[index], symbols[index]);
    if (places.empty() && !symbols[index].empty()) places.push_back({readable_name(symbols[index])});
  }
}

}  // namespace

struct Resolver::Entry {
  std::mutex mutex;
  KnownPlaces known;
};

std::vector<std::vector<model::Place>> Resolver::resolve(const model::Module& module, model::Pid pid,
                                                         const std::vector<uint64_t>& offsets) {
  std::unique_lock all(mutex_);
  const auto entry = modules_.try_emplace(module, std::make_shared<Entry>()).first->second;
  all.unlock();

  const std::lock_guard lock(entry->mutex);
  std::set<uint64_t> missing;
  for (const uint64_t offset : offsets) {
    if (!entry->known.contains(offset)) missing.insert(offset);
  }
  if (!missing.empty()) add_places(module, pid, {missing.begin(), missing.end()}, entry->known);
  std::vector<std::vector<model::Place>> places(offsets.size());
  for (size_t index = 0; index < offsets.size(); ++index) {
    if (const auto found = entry->known.find(offsets[index]); found != entry->known.end())
      places[index] = found->second;
  }
  return places;
}

}  // namespace hangdog::symbols
