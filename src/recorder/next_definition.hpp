// The function of the C library, or of a later preloaded one, that one of ours stands before.
#pragma once

#include <dlfcn.h>

#include <atomic>

namespace hangdog::recorder {

// A signal handler must not call dlsym, so call this once as the library is loaded.
template <auto& function>
auto* next_definition(const char* name) {
  static std::atomic<void*> next;
  if (!next) next = dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(&function)>(next.load());
}

}  // namespace hangdog::recorder
