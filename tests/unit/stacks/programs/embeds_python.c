// A Python whose interpreter is a shared library. Usage: embeds_python LIBPYTHON ARGUMENT...
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char** words) {
  void* library = dlopen(words[1], RTLD_NOW | RTLD_GLOBAL);
  if (library == NULL) return 2;
  int (*python_main)(int, char**) = (int (*)(int, char**))dlsym(library, "Py_BytesMain");
  return python_main(count - 2, words + 2);
}
