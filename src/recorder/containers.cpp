#include "recorder/containers.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace hangdog::recorder {
namespace {

using Path = char[PATH_MAX];

const char* container_program() {
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  const char* slash = path ? strrchr(path, '/') : nullptr;
  const char* name = slash ? slash + 1 : path;
  return name && (strcmp(name, "apptainer") == 0 || strcmp(name, "singularity") == 0) ? path : nullptr;
}

// The text is changed where it stands, since Go does not ask the C library for it. `folder` gets that of our entry.
void leave_the_preload(Path& folder) {
  char* list = getenv("LD_PRELOAD");
  if (!list) return;
  char* kept = list;
  for (const char* entry = list; *entry;) {
    const std::string_view path(entry, strcspn(entry, ": "));
    const char* next = path.end() + (*path.end() ? 1 : 0);
    if (path.ends_with("/libhangdog.so")) {
      const size_t end = std::min(path.rfind("/hangdog-preload/"), path.rfind('/'));
      snprintf(folder, sizeof folder, "%.*s", static_cast<int>(end), entry);
    } else if (!path.empty()) {
      if (kept != list) *kept++ = ':';
      kept = static_cast<char*>(memmove(kept, entry, path.size())) + path.size();
    }
    entry = next;
  }
  memset(kept, 0, strlen(kept));
}

// Mount points are made in a layer over the image. With these options there is none, or the mounts would outlast us.
bool forbids_a_mount(std::string_view word) {
  if (word.starts_with("instance://") || word == "--writable" || word.starts_with("--writable=") || word == "--oci")
    return true;
  return word.starts_with('-') && word.find('w') != std::string_view::npos &&
         word.find_first_not_of("-cCefiInpuw") == std::string_view::npos && !word.starts_with("--");
}

// Where in the command more options may go; 0 if none may.
int place_for_options(int count, char** words) {
  int at = 1;
  while (at < count && std::string_view(words[at]).starts_with('-')) {
    // Another file of settings, which is not read here.
    if (strcmp(words[at], "-c") == 0 || std::string_view(words[at]).starts_with("--config")) return 0;
    ++at;
  }
  if (at >= count || (strcmp(words[at], "exec") != 0 && strcmp(words[at], "run") != 0)) return 0;
  for (const char* name : {"APPTAINER_WRITABLE", "SINGULARITY_WRITABLE", "APPTAINER_CONFIG_FILE",
                           "SINGULARITY_CONFIG_FILE", "SINGULARITY_OCI"}) {
    if (getenv(name)) return 0;
  }
  // The options end at the image. Only one that can be told by its name is taken for that.
  for (int later = at + 1; later < count && !std::string_view(words[later - 1]).ends_with(".sif"); ++later) {
    if (forbids_a_mount(words[later])) return 0;
  }
  return at + 1;
}

bool settings_forbid_a_mount(const char* path) {
  FILE* settings = fopen(path, "re");
  if (!settings) return false;
  bool forbidden = false;
  int layers = 2;
  for (char line[256]; fgets(line, sizeof line, settings);) {
    *std::remove_if(line, line + strlen(line), [](char letter) { return letter <= ' '; }) = '\0';
    forbidden |= strcmp(line, "userbindcontrol=no") == 0 || strcmp(line, "ocimode=yes") == 0;
    layers -= strcmp(line, "enableoverlay=no") == 0 || strcmp(line, "enableunderlay=no") == 0 ? 1 : 0;
  }
  fclose(settings);
  return forbidden || layers <= 0;
}

// The site's settings are in /etc, or in the etc beside the program's bin.
bool site_forbids_a_mount() {
  Path program{};
  if (readlink("/proc/self/exe", program, sizeof program - 1) <= 0) return true;
  *strrchr(program, '/') = '\0';
  for (const char* name : {"apptainer", "singularity"}) {
    for (const char* bin : {static_cast<const char*>(program), "/bin", "/usr"}) {
      char path[2 * PATH_MAX];
      snprintf(path, sizeof path, "%s/../etc/%s/%s.conf", bin, name, name);
      if (settings_forbid_a_mount(path)) return true;
    }
  }
  return false;
}

// For --cleanenv. Apptainer remarks on a variable that has only the older prefix.
void export_to_container(const char* name) {
  const char* value = getenv(name);
  for (const char* prefix : {"APPTAINERENV_", "SINGULARITYENV_"}) {
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "%s%s", prefix, name);
    if (value) setenv(prefixed, value, 1);
  }
}

}  // namespace

void follow_into_container(int count, char** words) {
  const char* program = container_program();
  if (!program) return;
  Path folder{};
  leave_the_preload(folder);
  const int place = place_for_options(count, words);
  // In a list of mounts, commas and quotes have a meaning.
  if (place == 0 || *folder != '/' || strpbrk(folder, ",\"\\") || site_forbids_a_mount()) return;

  char script[2 * PATH_MAX];
  snprintf(script, sizeof script, "%s/hangdog-preload/enter-container.sh", folder);
  if (access(script, R_OK) != 0) return;
  char mounts[5 * PATH_MAX];
  snprintf(mounts, sizeof mounts,
           "--bind=%s/libhangdog.so:/.hangdog/libhangdog.so:ro,%s/hangdog-preload:/.hangdog/hangdog-preload:ro,"
           "%s:/.singularity.d/env/99-zz-hangdog.sh:ro",
           folder, folder, script);
  auto** longer = static_cast<char**>(calloc(count + 2, sizeof(char*)));
  if (!longer) return;
  std::copy(words, words + place, longer);
  longer[place] = mounts;
  std::copy(words + place, words + count, longer + place + 1);
  export_to_container("HANGDOG_MARK");
  export_to_container("HANGDOG_GRANT_PTRACE");
  execv(program, longer);
  free(longer);
}

}  // namespace hangdog::recorder
