// A program or library on disk. It is mapped, so that only the pages needed are read; any use can block.
// Keep none beyond a look: while a file is mapped, FUSE and NFS cannot remove its folder, and nothing can unmount it.
#pragma once

#include <gelf.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace hangdog::symbols {

class ElfFile {
 public:
  // Null if it cannot be read or is no ELF file.
  static std::unique_ptr<ElfFile> open(const std::string& path);

  Elf* elf() const { return elf_.get(); }
  const std::string& path() const { return path_; }
  std::string build_id() const;
  // The symbol of the function at each of the rising `addresses`; empty where there is none.
  std::vector<std::string> symbols_at(const std::vector<uint64_t>& addresses) const;
  // These two are for a process that has its first byte at `start`.
  uint64_t shift_by(uint64_t start) const;
  struct Symbol {
    uint64_t address;
    uint64_t size;
  };
  std::optional<Symbol> find(std::string_view name, uint64_t start) const;
  // Compressed sections must be unpacked whole before any use.
  uint64_t packed_bytes() const;

 private:
  std::string path_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_{nullptr, elf_end};
};

}  // namespace hangdog::symbols
