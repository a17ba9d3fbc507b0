#include "history/survey.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <deque>
#include <set>
#include <stdexcept>

#include "model/text.hpp"
#include "sys/file.hpp"
#include "sys/process.hpp"

namespace hangdog::history {
namespace {

// A batch script may write its small inputs anew each time, so those go by content. The others go by size and time.
constexpr off_t largest_read = 64 << 10;
constexpr size_t most_nearby = 200;
constexpr int deepest_nearby = 2;
// Each takes 22 bytes of the run's record.
constexpr size_t most_named = 2000;

uint32_t state_of(const std::string& path, const struct stat& status) {
  const bool is_read = status.st_size <= largest_read && sys::is_on_disk(status);
  const auto content = status.st_size == 0 ? "" : is_read ? sys::read_file(path, largest_read) : std::nullopt;
  return digest_of(
      {content.value_or(fmt::format("{} {} {}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec))});
}

// All that may be a path, also inside an option, a list or a line of shell.
std::set<std::string> paths_in(const std::vector<std::string>& command) {
  std::set<std::string> paths(command.begin(), command.end());
  for (const std::string& word : command) paths.insert(word.substr(word.find('=') + 1));
  std::string line = model::join(command, " ");
  const auto separates = [](char letter) { return model::contains("=:<>;&|'\"(),", {&letter, 1}); };
  std::ranges::replace_if(line, separates, ' ');
  for (const std::string_view word : model::words(line)) {
    paths.emplace(word);
    // As in -Idata.
    if (word.size() > 2 && word[0] == '-' && word[1] != '-') paths.emplace(word.substr(2));
    // A pattern stands for its folder.
    if (const size_t wildcard = word.find_first_of("*?[{$%"); wildcard != std::string::npos)
      paths.emplace(word.substr(0, word.rfind('/', wildcard) + 1));
  }
  std::erase_if(paths, [](const std::string& path) { return path.find_first_not_of('/') == std::string::npos; });
  return paths;
}

class Surveyor {
 public:
  explicit Surveyor(const std::vector<std::string>& our_own) {
    for (const std::string& path : our_own) {
      if (struct stat status{}; stat(path.c_str(), &status) == 0) our_own_.emplace(status.st_dev, status.st_ino);
    }
  }

  bool add_if_a_file(const std::string& path, const std::string& name) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    survey_.files[digest_of({name})] = state_of(path, status);
    return true;
  }

  void add_named(const std::string& path) {
    if (add_if_a_file(path, path)) {
      count_named(1, "the command names");
    } else {
      add_if_a_folder(path);
    }
    if (path.starts_with('-') || model::contains(path, "/")) return;
    // After `module load`, the same word may be another program.
    for (const auto folder : model::split(search_path_, ':')) {
      if (add_if_a_file(fmt::format("{}/{}", folder, path), "program " + path)) return;
    }
  }

  void add_the_working_folder() {
    bool is_whole = true;
    size_t left = most_nearby;
    for (Folders folders{{"", 0}}; !folders.empty() && left > 0; folders.pop_front()) {
      const auto [folder, depth] = folders.front();
      std::vector<std::string> names = names_in("./" + folder);
      std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
      names.resize(std::min(names.size(), left));
      left -= names.size();
      for (const std::string& name : names) {
        const std::string path = folder + name;
        if (add_if_a_file(path, path)) continue;
        if (depth < deepest_nearby) folders.emplace_back(path + "/", depth + 1);
        is_whole &= depth < deepest_nearby;
      }
    }
    // Of another folder, it cannot then be said that it holds the same.
    if (!is_whole || left == 0)
      survey_.files[digest_of({"/"})] = digest_of({sys::read_link("/proc/self/cwd").value_or("")});
  }

  const Survey& survey() const { return survey_; }

 private:
  using Folders = std::deque<std::pair<std::string, int>>;  // each with its depth

  // In order, and without what hangdog, Slurm, Python and git keep there.
  std::vector<std::string> names_in(const std::string& folder) const {
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0 || our_own_.contains({status.st_dev, status.st_ino})) return {};
    std::vector<std::string> names = sys::list_folder(folder);
    std::erase_if(names, [](const std::string& name) {
      return name == ".git" || model::starts_with_any(name, {"hangdog-", "slurm-", "__pycache__"});
    });
    std::ranges::sort(names);
    return names;
  }

  void count_named(size_t more, const std::string& culprit) {
    named_ += more;
    if (named_ > most_named)
      throw std::runtime_error(fmt::format("{} too many files to compare with earlier runs' (over {})", culprit,
                                           model::with_commas(most_named)));
  }

  void add_if_a_folder(const std::string& top) {
    for (std::deque<std::string> paths{top}; !paths.empty(); paths.pop_front()) {
      const std::string& path = paths.front();
      struct stat status {};
      if (stat(path.c_str(), &status) != 0) continue;
      if (S_ISREG(status.st_mode)) survey_.in_folders[digest_of({path})] = state_of(path, status);
      // Links may lead in a circle.
      if (!S_ISDIR(status.st_mode) || !listed_.emplace(status.st_dev, status.st_ino).second) continue;
      const std::vector<std::string> names = names_in(path);
      count_named(names.size(), top + " holds");
      for (const std::string& name : names) paths.push_back(fmt::format("{}/{}", path, name));
    }
  }

  std::string search_path_ = sys::variable("PATH").value_or("");
  std::set<std::pair<dev_t, ino_t>> our_own_;
  std::set<std::pair<dev_t, ino_t>> listed_;
  size_t named_ = 0;
  Survey survey_;
};

}  // namespace

uint32_t digest_of(const std::vector<std::string>& words) {
  uint32_t digest = 0;
  for (const std::string& word : words) digest = XXH32(word.data(), word.size(), digest);
  return digest;
}

Survey survey_files(const std::vector<std::string>& command, const std::string& standard_input,
                    const std::vector<std::string>& our_own) {
  Surveyor surveyor(our_own);
  for (const std::string& path : paths_in(command)) surveyor.add_named(path);
  surveyor.add_if_a_file(standard_input, "standard input");
  surveyor.add_the_working_folder();
  return surveyor.survey();
}

}  // namespace hangdog::history
