// AddressSanitizer refuses to start unless it is the first library. It passes over those that have no name, so the
// recorder goes without its own until the sanitizer has looked.
#include <link.h>

#include <cstddef>

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __asan_init();

namespace hangdog::recorder {
namespace {

// The loader's copies of our path, and of the path of the library that stands for us.
constinit volatile char* hidden_paths[2];

// Volatile, so that this calls no function of the C library: the sanitizer has taken those over, and cannot run yet.
bool is_our_path(const volatile char* path) {
  constexpr char ending[] = "/libhangdog.so";
  size_t end = 0;
  while (path[end] != '\0') ++end;
  for (size_t left = sizeof ending - 1; left > 0; --left) {
    if (end == 0 || path[--end] != ending[left - 1]) return false;
  }
  return path[0] == '/';
}

int hide_if_ours(dl_phdr_info* library, size_t /*size*/, void* /*data*/) {
  volatile char*& slot = hidden_paths[hidden_paths[0] == nullptr ? 0 : 1];
  if (slot != nullptr || !is_our_path(library->dlpi_name)) return 0;
  slot = const_cast<char*>(library->dlpi_name);
  slot[0] = '\0';
  return 0;
}

void put_our_paths_back() {
  for (volatile char* path : hidden_paths) {
    if (path != nullptr) path[0] = '/';
  }
}

// The sanitizer starts before any constructor. Only the resolver of an indirect function runs earlier: too early for
// ThreadSanitizer, with which a test builds the recorder.
extern "C" [[gnu::used, gnu::no_sanitize_thread]] auto* hide_from_the_sanitizer() {
  if (&__asan_init != nullptr) dl_iterate_phdr(hide_if_ours, nullptr);
  return put_our_paths_back;
}

[[gnu::ifunc("hide_from_the_sanitizer")]] void come_out_of_hiding();

[[gnu::constructor]] void after_the_sanitizer() { come_out_of_hiding(); }

}  // namespace
}  // namespace hangdog::recorder
