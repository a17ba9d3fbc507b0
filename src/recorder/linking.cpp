#include "recorder/linking.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace hangdog::recorder {
namespace {

const void* own_address() { return reinterpret_cast<const void*>(&in_same_library); }

// Looks in one library and those that it needs. One that has the name stays loaded, as the address is kept.
void* find_in(const char* library, const char* name) {
  void* handle = library && *library ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (!handle) return nullptr;
  void* found = dlsym(handle, name);
  if (found && !in_same_library(found, own_address())) return found;
  dlclose(handle);
  return nullptr;
}

// dl_iterate_phdr holds a lock under which dlopen must not be called, so its results are taken one at a time.
bool loaded_object(int index, dl_phdr_info& object) {
  struct Search {
    int left;
    dl_phdr_info* object;
  } search{index, &object};
  const auto visit = [](dl_phdr_info* info, size_t, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    if (wanted.left-- > 0) return 0;
    memcpy(wanted.object, info, offsetof(dl_phdr_info, dlpi_adds));
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

const Elf64_Phdr* segment(const dl_phdr_info& object, uint32_t type) {
  for (int i = 0; i < object.dlpi_phnum; ++i) {
    if (object.dlpi_phdr[i].p_type == type) return &object.dlpi_phdr[i];
  }
  return nullptr;
}

void clear_slot(const dl_phdr_info& object, void** slot) {
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  const uintptr_t page = reinterpret_cast<uintptr_t>(slot) & -page_size;
  const Elf64_Phdr* relro = segment(object, PT_GNU_RELRO);
  const uintptr_t start = relro ? object.dlpi_addr + relro->p_vaddr : 0;
  const bool read_only = relro && page >= (start & -page_size) && page < ((start + relro->p_memsz) & -page_size);
  if (mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0) return;
  *slot = nullptr;
  if (read_only) mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
}

void unbind_in(const dl_phdr_info& object) {
  const Elf64_Phdr* dynamic = segment(object, PT_DYNAMIC);
  if (!dynamic) return;
  uintptr_t values[DT_NUM] = {};
  size_t relative = 0;
  for (auto* entry = reinterpret_cast<const Elf64_Dyn*>(object.dlpi_addr + dynamic->p_vaddr); entry->d_tag; ++entry) {
    if (entry->d_tag > 0 && entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
    if (entry->d_tag == DT_RELACOUNT) relative = entry->d_un.d_val;
  }
  if (!values[DT_RELA] || values[DT_TEXTREL]) return;
  // The loader has made these addresses absolute, unless the section is read-only.
  const auto address = [&](int tag) { return values[tag] + (values[tag] < object.dlpi_addr ? object.dlpi_addr : 0); };
  const auto* relocations = reinterpret_cast<const Elf64_Rela*>(address(DT_RELA));
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
  for (size_t i = relative; i < values[DT_RELASZ] / sizeof(Elf64_Rela); ++i) {
    const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocations[i].r_info)];
    if (ELF64_ST_BIND(symbol.st_info) != STB_WEAK || symbol.st_shndx != SHN_UNDEF) continue;
    const char* name = reinterpret_cast<const char*>(address(DT_STRTAB)) + symbol.st_name;
    if (strncmp(name + (*name == 'P'), "MPI", 3) != 0) continue;
    auto** slot = reinterpret_cast<void**>(object.dlpi_addr + relocations[i].r_offset);
    if (in_same_library(*slot, own_address()) && !find_next(name, slot)) clear_slot(object, slot);
  }
}

}  // namespace

bool in_same_library(const void* one, const void* other) {
  Dl_info first, second;
  return dladdr(one, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

void* find_next(const char* name, const void* caller) {
  void* found = dlsym(RTLD_NEXT, name);
  // Python loads MPI privately, where RTLD_NEXT does not see it.
  if (Dl_info info; !found && dladdr(caller, &info)) found = find_in(info.dli_fname, name);
  // After a tail call, or through a foreign-function library, the caller is not the one that links to MPI.
  dl_phdr_info object;
  for (int i = 0; !found && loaded_object(i, object); ++i) found = find_in(object.dlpi_name, name);
  dlerror();  // leaves no error of ours for the program to find
  return found;
}

void unbind_weak_references() {
  dl_phdr_info object;
  for (int i = 0; loaded_object(i, object); ++i) unbind_in(object);
}

}  // namespace hangdog::recorder
