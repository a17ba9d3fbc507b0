#include "symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "sys/fd.hpp"

namespace hangdog::symbols {
namespace {

// Among aliases, the one that a programmer would call: read before __read, MPI_Send before PMPI_Send.
bool is_plainer(std::string_view name, std::string_view other) {
  return other.empty() ||
         std::pair(name.find_first_not_of('_'), name.size()) < std::pair(other.find_first_not_of('_'), other.size());
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const sys::Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  auto file = std::make_unique<ElfFile>();
  struct stat status {};
  if (fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  file->path_ = path;
  file->elf_.reset(elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr));
  // No descriptor is kept: closing one on a dead mount would block each child that we start.
  if (elf_kind(file->elf()) != ELF_K_ELF || elf_cntl(file->elf(), ELF_C_FDREAD) != 0) return nullptr;
  return file;
}

std::string ElfFile::build_id() const {
  const void* id = nullptr;
  const ssize_t length = dwelf_elf_gnu_build_id(elf(), &id);
  std::string text;
  for (ssize_t at = 0; at < length; ++at) text += fmt::format("{:02x}", static_cast<const uint8_t*>(id)[at]);
  return text;
}

std::vector<std::string> ElfFile::symbols_at(const std::vector<uint64_t>& addresses) const {
  std::vector<std::string> names(addresses.size());
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* table = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(table, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      for (auto at = std::lower_bound(addresses.begin(), addresses.end(), symbol.st_value);
           at != addresses.end() && *at - symbol.st_value < symbol.st_size; ++at) {
        const char* name = elf_strptr(elf(), header.sh_link, symbol.st_name);
        std::string& best = names[at - addresses.begin()];
        if (name != nullptr && is_plainer(name, best)) best = name;
      }
    }
  }
  return names;
}

uint64_t ElfFile::shift_by(uint64_t start) const {
  GElf_Ehdr file{};
  return gelf_getehdr(elf(), &file) != nullptr && file.e_type == ET_DYN ? start : 0;
}

std::optional<ElfFile::Symbol> ElfFile::find(std::string_view name, uint64_t start) const {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || (header.sh_type != SHT_DYNSYM && header.sh_type != SHT_SYMTAB))
      continue;
    GElf_Sym symbol{};
    for (int index = 0; gelf_getsym(elf_getdata(section, nullptr), index, &symbol) != nullptr; ++index) {
      const char* its_name = elf_strptr(elf(), header.sh_link, symbol.st_name);
      if (its_name != nullptr && name == its_name && symbol.st_shndx != SHN_UNDEF)
        return Symbol{symbol.st_value + shift_by(start), symbol.st_size};
    }
  }
  return std::nullopt;
}

uint64_t ElfFile::packed_bytes() const {
  uint64_t bytes = 0;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) != nullptr && (header.sh_flags & SHF_COMPRESSED) != 0) bytes += header.sh_size;
  }
  return bytes;
}

}  // namespace hangdog::symbols
