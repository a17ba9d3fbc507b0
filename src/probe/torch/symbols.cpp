#include "probe/torch/symbols.hpp"

#include <elf.h>
#include <unistd.h>

#include <algorithm>

#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe::torch {
namespace {

// libelf would hold both tables in memory whole.
template <typename T>
std::vector<T> read_array(int file, uint64_t offset, size_t count) {
  std::vector<T> items(count);
  const ssize_t bytes = pread(file, items.data(), count * sizeof(T), static_cast<off_t>(offset));
  items.resize(std::max<ssize_t>(bytes, 0) / sizeof(T));
  return items;
}

// By their offsets in the table of names.
std::map<uint64_t, uint64_t Symbols::*> find_names(int file, const Elf64_Shdr& names) {
  constexpr size_t block = 1 << 20;
  constexpr size_t longest_name = 128;
  std::map<uint64_t, uint64_t Symbols::*> found;
  for (uint64_t start = 0; start < names.sh_size; start += block) {
    const auto bytes =
        read_array<char>(file, names.sh_offset + start, std::min(block + longest_name, names.sh_size - start));
    if (bytes.empty()) break;
    const std::string_view text(bytes.data(), bytes.size());
    for (size_t at = 0; (at = text.find("N4c10d", at + 1)) != std::string_view::npos;) {
      const size_t first = text.rfind('\0', at) + 1;
      const std::string_view name = text.substr(first, text.find('\0', at) - first);
      if (name == "_ZN4c10dL16process_registryE") found[start + first] = &Symbols::registry;
      // A static of FlightRecorder<Event>::get(), for whichever kind of event this library has.
      if (name.starts_with("_ZZN4c10d14FlightRecorder") && name.ends_with("3getEvE8instance"))
        found[start + first] = &Symbols::flight_recorder;
    }
  }
  return found;
}

Symbols search(int file) {
  constexpr size_t symbols_a_block = 1 << 15;
  Symbols symbols;
  const auto header = read_array<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) return symbols;
  const auto sections = read_array<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  const auto table = std::ranges::find(sections, SHT_SYMTAB, &Elf64_Shdr::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) return symbols;
  const auto names = find_names(file, sections[table->sh_link]);
  const size_t count = table->sh_size / sizeof(Elf64_Sym);
  for (size_t start = 0; start < count && !names.empty(); start += symbols_a_block) {
    const auto block = read_array<Elf64_Sym>(file, table->sh_offset + start * sizeof(Elf64_Sym),
                                             std::min(symbols_a_block, count - start));
    if (block.empty()) break;
    for (const Elf64_Sym& symbol : block) {
      if (const auto name = names.find(symbol.st_name); name != names.end()) symbols.*name->second = symbol.st_value;
    }
  }
  return symbols;
}

}  // namespace

std::optional<Symbols> SymbolCache::find(model::Pid pid, const Mapping& library) {
  if (library.deleted) return Symbols{};
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace({library.device, library.inode});
  if (!is_new) return entry->second;
  lock.unlock();
  const sys::Fd file = sys::open_to_read(proc_path(pid, "root") + library.path);
  const Symbols symbols = file ? search(file.get()) : Symbols{};
  lock.lock();
  // The process may just have ended, and another can lead to the file.
  if (file) return entry->second = symbols;
  known_.erase(entry);
  return symbols;
}

}  // namespace hangdog::probe::torch
