// Our entry in LD_PRELOAD has two spellings. The loader gets one with a variable in it, which gives a 32-bit program an
// empty library. Programs see a plain path, since they may put it into a template or check that it exists. So the
// variable is taken out when a program starts, and put back when that starts another.
#include <alloca.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstring>
#include <string_view>

#include "recorder/loading.hpp"
#include "recorder/next_definition.hpp"

namespace hangdog::recorder {
namespace {

constexpr std::string_view by_platform = "${_hangdog+${PLATFORM}}/";
constexpr char plain_ending[] = "/hangdog-preload/libhangdog.so";
constexpr size_t longest_preload = 4096;

constinit char plain_preload[longest_preload];
constinit pid_t owner_of_the_memory = 0;

// Null if none has that start.
char* const* find_among(char* const* texts, const char* start) {
  for (; texts != nullptr && *texts != nullptr; ++texts) {
    if (strncmp(*texts, start, strlen(start)) == 0) return texts;
  }
  return nullptr;
}

// Null if there is none, or if it is too long to be copied.
char* const* preload_among(char* const* variables) {
  char* const* preload = find_among(variables, "LD_PRELOAD=");
  return preload != nullptr && strlen(*preload) < longest_preload ? preload : nullptr;
}

// As for ldd, the loader only lists a program's libraries.
bool is_a_listing(char* const* words, char* const* variables) {
  const bool runs_the_loader = words != nullptr && *words != nullptr &&
                               (strstr(*words, "ld-linux") != nullptr || strstr(*words, "ld.so") != nullptr);
  return (runs_the_loader && find_among(words, "--list") != nullptr) ||
         find_among(variables, "LD_TRACE_LOADED_OBJECTS=") != nullptr;
}

// Writes `preload` to `result`, for the loader. `ending` is where in it our entry has its plain ending.
void spell(const char* preload, const char* ending, bool is_wanted, char* result) {
  const char* list = strchr(preload, '=') + 1;
  const char* entry = ending;
  while (entry != list && entry[-1] != ':' && entry[-1] != ' ') --entry;
  const char* rest = ending + strlen(plain_ending);
  *std::copy(entry, rest, result) = '\0';
  // In a chroot or a sandbox the file may not be there, and the loader would complain.
  if (is_wanted && access(result, R_OK) == 0) {
    const char* file_name = strchr(ending + 1, '/') + 1;
    stpcpy(std::ranges::copy(by_platform, std::copy(preload, file_name, result)).out, file_name);
  } else {
    stpcpy(std::copy(preload, entry, result), rest);
  }
}

// Calls `start` with the loader's spelling among the variables, in a copy of them.
int with_the_loaders_spelling(char* const* words, char* const* variables, auto start) {
  // A thread's whole stack may be 16 kB.
  constexpr size_t most_on_the_stack = 4096;
  char* const* preload = preload_among(variables);
  const char* ending = preload == nullptr ? nullptr : strstr(*preload, plain_ending);
  if (ending == nullptr) return start(variables);
  size_t count = 1;
  while (variables[count - 1] != nullptr) ++count;
  const size_t size = count * sizeof(char*) + strlen(*preload) + by_platform.size() + 1;
  const auto start_with_a_copy_in = [&](void* room) {
    auto** copy = static_cast<char**>(room);
    auto* spelled = reinterpret_cast<char*>(std::copy_n(variables, count, copy));
    spell(*preload, ending, !is_a_listing(words, variables), spelled);
    copy[preload - variables] = spelled;
    return start(copy);
  };
  if (size <= most_on_the_stack) return start_with_a_copy_in(alloca(size));

  // What a child of vfork() maps would stay in its parent.
  if (getpid() != owner_of_the_memory) return start(variables);
  void* room = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return start(variables);
  const int result = start_with_a_copy_in(room);
  munmap(room, size);
  return result;
}

// Calls `start` with the arguments of execl() or its kin as an array. `rest` then stands after their null.
int with_the_words(const char* first, va_list& rest, auto start) {
  size_t count = 0;
  va_list counted;
  va_copy(counted, rest);
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** words = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (size_t at = 1; at <= count; ++at) words[at] = va_arg(rest, char*);
  return start(words);
}

int exec_file(const char* path, char* const* words, char* const* variables) {
  return with_the_loaders_spelling(
      words, variables, [&](char* const* spelled) { return next_definition<execve>("execve")(path, words, spelled); });
}

int exec_from_the_path(const char* name, char* const* words, char* const* variables) {
  return with_the_loaders_spelling(words, variables, [&](char* const* spelled) {
    return next_definition<execvpe>("execvpe")(name, words, spelled);
  });
}

}  // namespace

void show_the_plain_preload() {
  next_definition<execve>("execve");
  next_definition<execvpe>("execvpe");
  next_definition<posix_spawn>("posix_spawn");
  next_definition<posix_spawnp>("posix_spawnp");
  const auto note_the_owner = [] { owner_of_the_memory = getpid(); };
  note_the_owner();
  pthread_atfork(nullptr, nullptr, note_the_owner);
  // It sends its variables to daemons, which start the tasks without us.
  if (strcmp(program_invocation_short_name, "srun") == 0) return;
  char* const* preload = preload_among(environ);
  const char* variable = preload == nullptr ? nullptr : strstr(*preload, by_platform.data());
  if (variable == nullptr) return;
  stpcpy(std::copy(static_cast<const char*>(*preload), variable, plain_preload), variable + by_platform.size());
  environ[preload - environ] = plain_preload;
}

}  // namespace hangdog::recorder

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

int execve(const char* path, char* const words[], char* const variables[]) noexcept {
  return hangdog::recorder::exec_file(path, words, variables);
}

int execv(const char* path, char* const words[]) noexcept { return hangdog::recorder::exec_file(path, words, environ); }

int execvpe(const char* name, char* const words[], char* const variables[]) noexcept {
  return hangdog::recorder::exec_from_the_path(name, words, variables);
}

int execvp(const char* name, char* const words[]) noexcept {
  return hangdog::recorder::exec_from_the_path(name, words, environ);
}

int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = hangdog::recorder::with_the_words(
      first, rest, [&](char* const* words) { return hangdog::recorder::exec_file(path, words, environ); });
  va_end(rest);
  return result;
}

int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = hangdog::recorder::with_the_words(first, rest, [&](char* const* words) {
    return hangdog::recorder::exec_file(path, words, va_arg(rest, char* const*));
  });
  va_end(rest);
  return result;
}

int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = hangdog::recorder::with_the_words(
      first, rest, [&](char* const* words) { return hangdog::recorder::exec_from_the_path(name, words, environ); });
  va_end(rest);
  return result;
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const words[], char* const variables[]) {
  return hangdog::recorder::with_the_loaders_spelling(words, variables, [&](char* const* spelled) {
    return hangdog::recorder::next_definition<posix_spawn>("posix_spawn")(child, path, actions, attributes, words,
                                                                          spelled);
  });
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const words[], char* const variables[]) {
  return hangdog::recorder::with_the_loaders_spelling(words, variables, [&](char* const* spelled) {
    return hangdog::recorder::next_definition<posix_spawnp>("posix_spawnp")(child, name, actions, attributes, words,
                                                                            spelled);
  });
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
