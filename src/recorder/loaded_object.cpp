#include "recorder/loaded_object.hpp"

#include <sys/mman.h>
#include <unistd.h>

namespace hangdog::recorder {
namespace {

// A sanitizer replaces strcmp, and may not be ready yet.
bool is_same_name(const char* one, const char* other) {
  while (*one && *one == *other) ++one, ++other;
  return *one == *other;
}

uint32_t gnu_hash_of(const char* name) {
  uint32_t hash = 5381;
  while (*name) hash = hash * 33 + static_cast<uint8_t>(*name++);
  return hash;
}

uint32_t sysv_hash_of(const char* name) {
  uint32_t hash = 0;
  while (*name) {
    hash = hash * 16 + static_cast<uint8_t>(*name++);
    hash ^= hash >> 24 & 0xf0;
  }
  return hash & 0xfffffff;
}

uintptr_t page_of(uintptr_t address) { return address & -static_cast<uintptr_t>(getpagesize()); }

}  // namespace

LoadedObject::LoadedObject(const dl_phdr_info& info)
    : path_(info.dlpi_name), base_(info.dlpi_addr), segments_(info.dlpi_phdr, info.dlpi_phnum) {
  const Elf64_Phdr* dynamic = segment_of_type(PT_DYNAMIC);
  if (!dynamic) return;
  size_t bytes[2] = {};
  const Elf64_Rela* tables[2] = {};
  size_t relative = 0;
  for (auto* entry = reinterpret_cast<const Elf64_Dyn*>(base_ + dynamic->p_vaddr); entry->d_tag; ++entry) {
    const uintptr_t value = entry->d_un.d_val;
    // The loader has made these addresses absolute, unless the section is read-only.
    void* address = reinterpret_cast<void*>(value + (value < base_ ? base_ : 0));
    if (entry->d_tag == DT_SYMTAB) symbols_ = static_cast<Elf64_Sym*>(address);
    if (entry->d_tag == DT_VERSYM) versions_ = static_cast<Elf64_Versym*>(address);
    if (entry->d_tag == DT_STRTAB) names_ = static_cast<const char*>(address);
    if (entry->d_tag == DT_GNU_HASH) gnu_hash_ = static_cast<const uint32_t*>(address);
    if (entry->d_tag == DT_HASH) sysv_hash_ = static_cast<const uint32_t*>(address);
    if (entry->d_tag == DT_RELA || entry->d_tag == DT_JMPREL)
      tables[entry->d_tag == DT_JMPREL] = static_cast<const Elf64_Rela*>(address);
    if (entry->d_tag == DT_RELASZ || entry->d_tag == DT_PLTRELSZ) bytes[entry->d_tag == DT_PLTRELSZ] = value;
    if (entry->d_tag == DT_RELACOUNT) relative = value;
  }
  if (tables[0]) relocations_[0] = {tables[0] + relative, bytes[0] / sizeof(Elf64_Rela) - relative};
  if (tables[1]) relocations_[1] = {tables[1], bytes[1] / sizeof(Elf64_Rela)};
}

const Elf64_Phdr* LoadedObject::segment_of_type(uint32_t type) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == type) return &segment;
  }
  return nullptr;
}

const Elf64_Phdr* LoadedObject::segment_at(const void* address) const {
  for (const Elf64_Phdr& segment : segments_) {
    if (segment.p_type == PT_LOAD && reinterpret_cast<uintptr_t>(address) - base_ - segment.p_vaddr < segment.p_memsz)
      return &segment;
  }
  return nullptr;
}

bool LoadedObject::may_write(const void* address) const {
  const Elf64_Phdr* segment = segment_at(address);
  return segment && (segment->p_flags & PF_W) != 0;
}

Elf64_Sym* LoadedObject::definition(const char* name) const {
  const auto is_it = [&](uint32_t index) {
    return symbols_[index].st_shndx != SHN_UNDEF && is_same_name(names_ + symbols_[index].st_name, name);
  };
  if (gnu_hash_ && gnu_hash_[0] > 0) {
    // The counts of buckets, of symbols that are left out, and of the filter's 64-bit words lead the table.
    const uint32_t* buckets = gnu_hash_ + 4 + size_t{2} * gnu_hash_[2];
    const uint32_t* chains = buckets + gnu_hash_[0] - gnu_hash_[1];
    for (uint32_t index = buckets[gnu_hash_of(name) % gnu_hash_[0]]; index != 0; ++index) {
      if (is_it(index)) return &symbols_[index];
      if (chains[index] & 1) break;
    }
  } else if (sysv_hash_ && sysv_hash_[0] > 0) {
    const uint32_t* buckets = sysv_hash_ + 2;
    for (uint32_t index = buckets[sysv_hash_of(name) % sysv_hash_[0]]; index; index = buckets[sysv_hash_[0] + index]) {
      if (is_it(index)) return &symbols_[index];
    }
  }
  return nullptr;
}

void* LoadedObject::address_of(const char* name) const {
  const Elf64_Sym* symbol = definition(name);
  return symbol ? address_of(*symbol) : nullptr;
}

// Code may share these pages, and run in another thread, so they keep all else that they allow.
LoadedObject::Unprotected::Unprotected(uintptr_t start, uintptr_t end, int protection)
    : start_(reinterpret_cast<void*>(page_of(start))),
      length_(end - page_of(start)),
      protection_(protection),
      lifted_(length_ == 0 || mprotect(start_, length_, protection | PROT_WRITE) == 0) {}

LoadedObject::Unprotected::~Unprotected() {
  if (lifted_ && length_ > 0) mprotect(start_, length_, protection_);
}

LoadedObject::Unprotected LoadedObject::unprotect(const void* start, const void* end) const {
  const uint32_t flags = segment_at(start)->p_flags;
  return {reinterpret_cast<uintptr_t>(start), reinterpret_cast<uintptr_t>(end),
          PROT_READ | (flags & PF_X ? PROT_EXEC : 0) | (flags & PF_W ? PROT_WRITE : 0)};
}

LoadedObject::Unprotected LoadedObject::unprotect_symbols(const Elf64_Sym* first, const Elf64_Sym* last) const {
  return unprotect(first, last + 1);
}

void LoadedObject::make_the_default_version(const Elf64_Sym& symbol) const {
  constexpr Elf64_Versym without_the_hidden_bit = 0x7fff;
  Elf64_Versym* version = versions_ + (&symbol - symbols_);
  if (const auto unprotected = unprotect(version, version + 1)) *version &= without_the_hidden_bit;
}

LoadedObject::Unprotected LoadedObject::unprotect_references() const {
  const Elf64_Phdr* relro = segment_of_type(PT_GNU_RELRO);
  if (!relro) return {0, 0, 0};
  return {base_ + relro->p_vaddr, page_of(base_ + relro->p_vaddr + relro->p_memsz), PROT_READ};
}

}  // namespace hangdog::recorder
