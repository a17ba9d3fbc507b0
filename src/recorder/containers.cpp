#include "recorder/containers.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "recorder/loading.hpp"

namespace hangdog::recorder {
namespace {

using Path = char[PATH_MAX];

constexpr char script_inside[] = "/.singularity.d/env/99-zz-hangdog.sh";

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

bool variable_holds(const char* name, const char* text) {
  const char* value = getenv(name);
  return value && strstr(value, text);
}

// The text is changed where it stands, since Go does not ask the C library for it. `folder` gets that of our entry.
void leave_the_preload(const char* variable, Path& folder) {
  char* list = getenv(variable);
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

// Mount points are made in a layer over the image. With these options there is none, the points would be made in a
// folder of the user's, or the container is an instance that others join.
bool forbids_a_mount(std::string_view word) {
  if (word.starts_with("instance://") || word.find("/.singularity.d") != std::string_view::npos) return true;
  if (word.starts_with("--")) return is_any_of(word.substr(0, word.find('=')), {"--writable", "--oci", "--sharens"});
  // Letters can be joined, up to one that takes a value.
  return word.starts_with('-') && word.find('w') < word.find_first_of("BHSWo=");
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
                           "SINGULARITY_CONFIG_FILE", "SINGULARITY_OCI", "APPTAINER_SHARENS"}) {
    if (getenv(name)) return 0;
  }
  for (const char* name : {"APPTAINER_BIND", "APPTAINER_BINDPATH", "APPTAINER_MOUNT", "SINGULARITY_BIND",
                           "SINGULARITY_BINDPATH", "SINGULARITY_MOUNT"}) {
    if (variable_holds(name, "/.singularity.d")) return 0;
  }
  // The options end at the image: at the latest, the first word that is no option and cannot be the value of one.
  for (int later = at + 1; later < count; ++later) {
    if (forbids_a_mount(words[later])) return 0;
    if (*words[later] != '-' && *words[later - 1] != '-') break;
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

// Its buffers must not be on the stack of every other program, whose limit may be small.
[[gnu::noinline]] void cross_the_border(const char* program, int count, char** words, bool starts_one) {
  Path folder{};
  leave_the_preload("LD_PRELOAD", folder);
  if (!starts_one) return;
  for (const char* passed_on : {"APPTAINERENV_LD_PRELOAD", "SINGULARITYENV_LD_PRELOAD"}) {
    Path unused{};
    leave_the_preload(passed_on, unused);
  }
  // The runtime keeps an alarm that it has inherited, and passes it on. A recorder inside would say that there is none.
  if (has_noted_an_alarm()) return;
  const int place = place_for_options(count, words);
  // In a list of mounts, commas and quotes have a meaning.
  if (place == 0 || *folder != '/' || strpbrk(folder, ",\"\\") || site_forbids_a_mount()) return;

  char script[2 * PATH_MAX];
  snprintf(script, sizeof script, "%s/hangdog-preload/enter-container.sh", folder);
  if (access(script, R_OK) != 0) return;
  char mounts[5 * PATH_MAX];
  snprintf(mounts, sizeof mounts,
           "--bind=%s/libhangdog.so:/.hangdog/libhangdog.so:ro,%s/hangdog-preload:/.hangdog/hangdog-preload:ro,"
           "%s:%s:ro",
           folder, folder, script, script_inside);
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

}  // namespace

void follow_into_container(int count, char** words) {
  const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (!program) return;
  const char* slash = strrchr(program, '/');
  const std::string_view name = slash ? slash + 1 : program;
  const bool starts_one = is_any_of(name, {"apptainer", "singularity"});
  // What these start is outside the container, where our mount is not.
  const bool leaves_one = is_any_of(name, {"srun", "sbatch", "salloc", "qsub", "bsub", "chroot"}) &&
                          variable_holds("LD_PRELOAD", "/.hangdog/");
  if (starts_one || leaves_one) cross_the_border(program, count, words, starts_one);
}

}  // namespace hangdog::recorder
