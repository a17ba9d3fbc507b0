// The dynamic symbols and relocations of a loaded program or library, read in memory and without the loader's help.
#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace hangdog::recorder {

class LoadedObject {
 public:
  LoadedObject() = default;
  explicit LoadedObject(const dl_phdr_info& info);

  // Empty for the program.
  const char* path() const { return path_; }
  bool holds(const void* address) const { return segment_at(address) != nullptr; }
  bool may_write(const void* address) const;

  // Null if it does not define that name.
  Elf64_Sym* definition(const char* name) const;
  void* address_of(const Elf64_Sym& symbol) const { return reinterpret_cast<void*>(base_ + symbol.st_value); }
  void* address_of(const char* name) const;
  // From now on, the loader answers with `address` wherever it would have found that symbol.
  void redefine(Elf64_Sym& symbol, void* address) const {
    symbol.st_value = reinterpret_cast<uintptr_t>(address) - base_;
  }

  // From now on, a look-up that names no version finds that symbol too.
  void make_the_default_version(const Elf64_Sym& symbol) const;

  // Calls `visit(name, slot)` for each place into which the loader puts the address of a symbol.
  void for_each_reference(auto visit) const {
    for (const auto& table : relocations_) {
      for (const Elf64_Rela& entry : table)
        visit(names_ + symbols_[ELF64_R_SYM(entry.r_info)].st_name, reinterpret_cast<void**>(base_ + entry.r_offset));
    }
  }

  // Lifts the write protection from whole pages for as long as it lives.
  class Unprotected {
   public:
    Unprotected(uintptr_t start, uintptr_t end, int protection);
    Unprotected(const Unprotected&) = delete;
    ~Unprotected();
    explicit operator bool() const { return lifted_; }

   private:
    void* start_;
    size_t length_;
    int protection_;
    bool lifted_;
  };
  Unprotected unprotect_symbols(const Elf64_Sym* first, const Elf64_Sym* last) const;
  Unprotected unprotect_references() const;

 private:
  Unprotected unprotect(const void* start, const void* end) const;
  const Elf64_Phdr* segment_of_type(uint32_t type) const;
  const Elf64_Phdr* segment_at(const void* address) const;

  const char* path_ = "";
  uintptr_t base_ = 0;
  std::span<const Elf64_Phdr> segments_;
  Elf64_Sym* symbols_ = nullptr;
  Elf64_Versym* versions_ = nullptr;
  const char* names_ = nullptr;
  const uint32_t* gnu_hash_ = nullptr;
  const uint32_t* sysv_hash_ = nullptr;
  std::span<const Elf64_Rela> relocations_[2];
};

// In the order of loading, until `visit` returns true. It must not call the loader.
template <typename Visit>
bool any_loaded_object(Visit visit) {
  const auto call = [](dl_phdr_info* info, size_t, void* data) {
    return (*static_cast<Visit*>(data))(LoadedObject(*info)) ? 1 : 0;
  };
  return dl_iterate_phdr(call, &visit) != 0;
}

}  // namespace hangdog::recorder
