#include "recorder/libc_names.hpp"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "recorder/loaded_object.hpp"

namespace hangdog::recorder {
namespace {

LoadedObject object_that_holds(const void* address) {
  LoadedObject found;
  any_loaded_object([&](const LoadedObject& object) { return object.holds(address) && (found = object, true); });
  return found;
}

void step_aside(const LoadedObject& recorder, Elf64_Sym& symbol, void* for_definition) {
  const void* ours = recorder.address_of(symbol);
  if (const auto unprotected = recorder.unprotect_symbols(&symbol, &symbol)) recorder.redefine(symbol, for_definition);
  any_loaded_object([&](const LoadedObject& object) {
    object.for_each_reference([&](const char* /*name*/, void** slot) {
      if (!object.may_write(slot) || *slot != ours) return;
      if (const auto unprotected = object.unprotect_references()) *slot = for_definition;
    });
    return false;
  });
}

}  // namespace

void settle_the_libc_names() {
  static constinit char a_variable_of_ours = 0;
  const LoadedObject recorder = object_that_holds(&a_variable_of_ours);
  const LoadedObject libc = object_that_holds(gnu_get_libc_version());
  // Ours do these by a call of another name.
  for (const char* name : {"execl", "execle", "execlp", "execv", "execvp", "killpg", "setpgrp"}) {
    void* next = dlsym(RTLD_NEXT, name);
    Elf64_Sym* symbol = recorder.definition(name);
    if (symbol && !libc.holds(next)) step_aside(recorder, *symbol, next);
  }
  for (const char* name : {"alarm", "kill"}) {
    const Elf64_Sym* symbol = recorder.definition(name);
    if (symbol && libc.holds(dlsym(RTLD_NEXT, name))) recorder.make_the_default_version(*symbol);
  }
}

}  // namespace hangdog::recorder
