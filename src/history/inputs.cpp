#include "history/inputs.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::history {
namespace {

// A batch script may write its small inputs anew each time, so those go by content. The others go by size and time.
constexpr off_t largest_read = 64 << 10;
constexpr size_t most_entries = 200;
constexpr int deepest_folder = 2;

void add_if_a_file(const std::string& path, const std::string& name, Inputs& files) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  // A file with no blocks may be on tape, and to read it would fetch it.
  const bool is_at_hand = status.st_size <= largest_read && (status.st_blocks > 0 || status.st_size == 0);
  const auto content = is_at_hand ? sys::read_file(path, largest_read) : std::nullopt;
  files[digest_of({name})] = digest_of(
      {content.value_or(fmt::format("{} {} {}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec))});
}

void add_named(const std::vector<std::string>& command, Inputs& files) {
  const char* search_path = getenv("PATH");
  std::string line = model::join(command, " ");
  std::ranges::replace_if(
      line,
      [](char letter) {
        return model::contains("=<>;&|'\"(),", {&letter, 1});
      },
      ' ');
  std::vector<std::string> words = command;
  for (const auto word : model::words(line)) words.emplace_back(word);
  words.resize(std::min(words.size(), most_entries));
  for (const std::string& word : words) {
    add_if_a_file(word, word, files);
    if (search_path == nullptr || word.empty() || word.starts_with('-') || model::contains(word, "/")) continue;
    // After `module load`, the same word may be another program.
    for (const auto folder : model::split(search_path, ':')) {
      if (!files.contains(digest_of({"program " + word})))
        add_if_a_file(fmt::format("{}/{}", folder, word), "program " + word, files);
    }
  }
}

}  // namespace

uint32_t digest_of(const std::vector<std::string>& words) {
  uint32_t digest = 0;
  for (const std::string& word : words) digest = XXH32(word.data(), word.size(), digest);
  return digest;
}

Inputs survey_files(const std::vector<std::string>& command, const std::string& standard_input,
                    const std::string& passed_over) {
  Inputs files;
  bool is_whole = true;
  add_named(command, files);
  add_if_a_file(standard_input, "standard input", files);
  size_t left = most_entries;
  for (std::deque<std::pair<std::string, int>> folders{{"", 0}}; !folders.empty() && left > 0; folders.pop_front()) {
    const auto [folder, depth] = folders.front();
    std::vector<std::string> names = sys::list_folder("./" + folder);
    std::erase_if(names, [&, &in = folder](const std::string& name) {
      return model::starts_with_any(name, {".", "hangdog-", "slurm-", "__pycache__"}) || in + name == passed_over;
    });
    std::ranges::sort(names);
    names.resize(std::min(names.size(), left));
    left -= names.size();
    for (const std::string& name : names) {
      const std::string path = folder + name;
      add_if_a_file(path, path, files);
      if (files.contains(digest_of({path}))) continue;
      if (depth < deepest_folder) folders.emplace_back(path + "/", depth + 1);
      is_whole &= depth < deepest_folder;
    }
  }
  // Of another folder, it cannot then be said that it holds the same.
  if (!is_whole || left == 0) files[digest_of({"/"})] = digest_of({sys::read_link("/proc/self/cwd").value_or("")});
  return files;
}

std::string to_text(const Inputs& inputs) {
  std::string text;
  for (const auto& [name, state] : inputs) text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, state);
  return text;
}

std::optional<Inputs> inputs_in(std::string_view text) {
  Inputs inputs;
  for (const auto word : model::words(text)) {
    const auto halves = model::split(word, '=');
    const auto name = model::to_number<uint32_t>(halves.front());
    const auto state = model::to_number<uint32_t>(halves.back());
    if (halves.size() != 2 || !name || !state) return std::nullopt;
    inputs[*name] = *state;
  }
  return inputs;
}

Inputs unchanged_between(const Inputs& before, const Inputs& after) {
  Inputs same;
  std::ranges::set_intersection(before, after, std::inserter(same, same.end()));
  return same;
}

bool are_unchanged(const Inputs& then, const Inputs& now, bool in_the_same_folder) {
  return std::ranges::all_of(then, [&](const auto& file) {
    const auto found = now.find(file.first);
    return found == now.end() ? in_the_same_folder : found->second == file.second;
  });
}

}  // namespace hangdog::history
