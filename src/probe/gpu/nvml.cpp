#include "probe/gpu/nvml.hpp"

#include <dlfcn.h>

namespace hangdog::probe::nvml {
namespace {

template <typename... Parameters>
void bind_call(void* handle, const char* name, Result (*&call)(Parameters...)) {
  call = reinterpret_cast<Result (*)(Parameters...)>(dlsym(handle, name));
  if (call == nullptr) call = [](Parameters...) { return Result::not_supported; };
}

}  // namespace

std::optional<Library> load() {
  void* handle = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  Library library{};
#define HANGDOG_NVML_BIND(ours, theirs, parameters) bind_call(handle, #theirs, library.ours);
  HANGDOG_NVML_CALLS(HANGDOG_NVML_BIND)
#undef HANGDOG_NVML_BIND
  return library;
}

}  // namespace hangdog::probe::nvml
