#include "recorder/linking.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "recorder/loaded_object.hpp"

namespace hangdog::recorder {
namespace {

constinit LoadedObject library;

bool is_own(const LoadedObject& object) { return object.holds(&library); }

bool is_known_mpi(const LoadedObject& object) {
  return *object.path() && object.definition("PMPI_Comm_rank") &&
         (object.definition("ompi_mpi_finalize") || object.definition("MPIR_Dup_fn") ||
          object.definition("PMPI_Abi_get_version"));
}

// A layer that the user preloads after the recorder stays behind it. A profiler, which is known by its hook in
// MPI_Finalize, does not: it must see who calls it, and its own calls of PMPI_X are recorded.
bool is_layer(const LoadedObject& object) {
  const char* preload = getenv("LD_PRELOAD");
  const char* slash = strrchr(object.path(), '/');
  return preload && slash && strstr(preload, slash + 1) && !object.definition("MPI_Finalize");
}

// Those calls that have no wrapper yet, and that `object` defines.
void wrap_calls_of(const LoadedObject& object) {
  const auto for_each_symbol = [&](auto visit) {
    for (uint16_t id = 0; id < call_count; ++id) {
      char name[1 + sizeof calls[id].name] = "P";
      memcpy(name + 1, calls[id].name, sizeof calls[id].name);
      for (const bool profiling : {false, true}) {
        Elf64_Sym* symbol = next_definitions[id][profiling] ? nullptr : object.definition(name + !profiling);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC) visit(*symbol, static_cast<CallId>(id), profiling);
      }
    }
  };
  const Elf64_Sym* first = nullptr;
  const Elf64_Sym* last = nullptr;
  for_each_symbol([&](const Elf64_Sym& symbol, CallId, bool) {
    first = first ? std::min(first, &symbol) : &symbol;
    last = std::max(last, &symbol);
  });
  if (!first) return;
  const auto unprotected = object.unprotect_symbols(first, last);
  if (!unprotected) return;
  for_each_symbol([&](Elf64_Sym& symbol, CallId id, bool profiling) {
    next_definitions[id][profiling] = object.address_of(symbol);
    object.redefine(symbol, wrapper_of(id, profiling));
  });
}

// What the loader has bound already.
void rebind(const LoadedObject& object) {
  const auto for_each_slot = [&](auto visit) {
    object.for_each_reference([&](const char* name, void** slot) {
      const bool profiling = *name == 'P';
      if (name[profiling] != 'M' || strncmp(name + profiling, "MPI", 3) != 0 || !object.may_write(slot)) return;
      for (uint16_t id = 0; id < call_count; ++id) {
        if (*slot && *slot == next_definitions[id][profiling] && strcmp(name + profiling, calls[id].name) == 0)
          return visit(slot, wrapper_of(static_cast<CallId>(id), profiling));
      }
    });
  };
  bool any = false;
  for_each_slot([&](void**, void*) { any = true; });
  if (!any) return;
  if (const auto unprotected = object.unprotect_references())
    for_each_slot([](void** slot, void* wrapper) { *slot = wrapper; });
}

// How many objects the loader has ever added.
unsigned long long loads_so_far() {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* data) {
        *static_cast<unsigned long long*>(data) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

}  // namespace

void wrap_mpi() {
  static std::atomic<unsigned long long> loads_seen;
  if (const auto loads = loads_so_far(); loads_seen.exchange(loads) == loads) return;
  const auto is_wrapped = [](const LoadedObject& object) {
    return object.address_of("MPI_Finalize") == wrapper_of(id_MPI_Finalize, false);
  };
  if (next_definitions[id_MPI_Finalize][0] && any_loaded_object(is_wrapped)) return;
  if (!any_loaded_object([](const LoadedObject& object) { return is_known_mpi(object) && (library = object, true); }))
    return;

  // One that was wrapped before has been unloaded.
  for (auto& pair : next_definitions) {
    for (auto& definition : pair) {
      const auto is_a_layers = [&](const LoadedObject& object) { return is_layer(object) && object.holds(definition); };
      if (definition && !any_loaded_object(is_a_layers)) definition = nullptr;
    }
  }
  bool behind_us = false;
  any_loaded_object([&](const LoadedObject& object) {
    if (behind_us && is_layer(object)) wrap_calls_of(object);
    behind_us |= is_own(object);
    return false;
  });
  wrap_calls_of(library);
  any_loaded_object([](const LoadedObject& object) { return rebind(object), false; });
}

void* function_of_mpi(const char* name) { return library.address_of(name); }

void* variable_of_mpi(const char* name) {
  void* own = library.address_of(name);
  void* global = own ? dlsym(RTLD_DEFAULT, name) : nullptr;
  if (own && !global) dlerror();  // leaves no error of ours for the program to find
  return global ? global : own;
}

}  // namespace hangdog::recorder
