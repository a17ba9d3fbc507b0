#include "agent/xargs.hpp"

#include <sys/stat.h>

#include <algorithm>

#include "model/runtimes.hpp"
#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/memory_map.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::agent {
namespace {

// stdio reads a pipe into a block of 4,096 bytes, which glibc's malloc marks with its size. Only a list that leaves
// part of it empty is known to be whole.
std::string buffered_input(model::Pid xargs) {
  constexpr size_t block = 4096;
  constexpr std::string_view mark("\x11\x10\0\0\0\0\0\0", 8);
  for (const auto& mapping : probe::read_memory_map(xargs)) {
    if (mapping.path != "[heap]") continue;
    std::string heap(std::min<size_t>(mapping.size(), size_t{1} << 20), '\0');
    probe::read_memory(xargs, mapping.start, std::as_writable_bytes(std::span(heap)));
    const size_t at = heap.rfind(mark);
    if (at == std::string::npos) continue;
    std::string text = heap.substr(at + mark.size(), block);
    text.resize(std::min(text.size(), text.find(std::string_view("\0\0", 2))));
    if (text.size() < block) return text;
  }
  return "";
}

std::vector<std::string> unquoted_words(const std::vector<std::string>& command) {
  std::string text = model::join(command, " ");
  std::erase_if(text, [](char letter) { return letter == '\'' || letter == '"'; });
  const auto words = model::words(text);
  return {words.begin(), words.end()};
}

// The value of the option `letter`, if the word at `at` is that option: -P4, -P 4, or -0P4 after other flags.
std::optional<std::string> short_option(const std::vector<std::string>& command, size_t at, char letter) {
  const std::string& word = command[at];
  const size_t place = word.find_first_not_of("-0rtx");
  if (!word.starts_with("-") || place == std::string::npos || word[place] != letter) return std::nullopt;
  return place + 1 == word.size() && at + 1 < command.size() ? command[at + 1] : word.substr(place + 1);
}

std::optional<std::string> placeholder_of(const std::vector<std::string>& xargs_command) {
  for (size_t at = 1; at + 1 < xargs_command.size(); ++at) {
    const std::string& word = xargs_command[at];
    if (model::is_one_of(word, {"-i", "--replace"})) return "{}";
    if (word.starts_with("--replace=")) return word.substr(word.find('=') + 1);
    if (auto placeholder = short_option(xargs_command, at, 'I')) return placeholder;
  }
  return std::nullopt;
}

// What is left of `command` without xargs's template: its fixed words, and the text around its placeholder.
std::vector<std::string> words_from_the_item(const std::vector<std::string>& xargs_command,
                                             const std::vector<std::string>& command) {
  std::vector<std::string> own = unquoted_words(command);
  const auto pattern = unquoted_words(xargs_command);
  const auto program = std::find_if(pattern.begin(), pattern.end(), [&](const auto& word) {
    return std::find(own.begin(), own.end(), word) != own.end() && !model::to_number<int>(word) &&
           !word.starts_with("-");
  });
  for (auto word = program; word != pattern.end(); ++word) {
    if (const auto same = std::find(own.begin(), own.end(), *word); same != own.end()) own.erase(same);
  }
  const auto placeholder = placeholder_of(xargs_command);
  for (const std::string& word : pattern) {
    const size_t at = placeholder ? word.find(*placeholder) : std::string::npos;
    if (at == std::string::npos) continue;
    const std::string before = word.substr(0, at);
    const std::string after = word.substr(at + placeholder->size());
    const size_t around = before.size() + after.size();
    const auto filled = std::find_if(own.begin(), own.end(), [&](const auto& candidate) {
      return candidate.size() > around && candidate.starts_with(before) && candidate.ends_with(after);
    });
    if (filled != own.end()) *filled = filled->substr(at, filled->size() - around);
  }
  return own;
}

}  // namespace

bool is_parallel_xargs(const std::string& name, const std::vector<std::string>& command) {
  if (name != "xargs") return false;
  for (size_t at = 1; at < command.size(); ++at) {
    if (const auto slots = short_option(command, at, 'P')) return *slots != "1";
    const std::string& word = command[at];
    if (!word.starts_with("--max-p")) continue;
    std::string slots = word.substr(std::min(word.find('='), word.size() - 1) + 1);
    if (slots.empty() && at + 1 < command.size()) slots = command[at + 1];
    return slots != "1";
  }
  return false;
}

std::vector<std::string> read_xargs_input(model::Pid xargs, const std::vector<std::string>& xargs_command) {
  const bool from_option = std::any_of(xargs_command.begin(), xargs_command.end(), [](const auto& word) {
    return model::starts_with_any(word, {"-a", "--arg-file"});
  });
  std::optional<std::string> text;
  for (const int fd : {from_option ? 3 : 0, 0}) {
    const std::string path = probe::proc_path(xargs, "fd/" + std::to_string(fd));
    const auto facts = probe::cached_facts(path);
    if (!text && facts && S_ISREG(facts->mode)) text = sys::read_file(path, size_t{16} << 20);
  }
  if (!text) text = buffered_input(xargs);
  std::vector<std::string> items;
  for (const auto item : model::split(*text, text->find('\0') == std::string::npos ? '\n' : '\0')) {
    if (!model::trim(item).empty()) items.emplace_back(model::trim(item));
  }
  return items;
}

std::optional<int32_t> match_xargs_item(const Sequence& sequence, const std::vector<std::string>& xargs_command,
                                        const std::vector<std::string>& command) {
  const auto count = static_cast<int32_t>(sequence.items.size());
  if (count < sequence.last) return std::nullopt;  // only a piece of the input
  const std::vector<std::string> own = words_from_the_item(xargs_command, command);
  const std::string text = " " + model::join(own, " ") + " ";

  std::optional<int32_t> best;
  size_t best_score = 0;
  for (int32_t step = 1; step <= count; ++step) {
    // On to the end, and then back from `last`.
    const int32_t number = sequence.last + step <= count ? sequence.last + step : count - step + 1;
    if (sequence.matched.contains(number)) continue;
    const std::string item = model::join(unquoted_words({sequence.items[number - 1]}), " ");
    if (text == " " + item + " ") return number;
    // A shell may have replaced itself with the last command of the item, and dropped its redirections.
    const size_t score = model::contains(text, item)                               ? item.size()
                         : !own.empty() && model::contains(" " + item + " ", text) ? text.size()
                                                                                   : 0;
    if (score > best_score) {
      best = number;
      best_score = score;
    }
  }
  return best;
}

bool xargs_runs_its_items(const std::vector<std::string>& xargs_command) {
  const size_t size = xargs_command.size();
  if (size < 3) return false;
  const std::string& last = xargs_command.back();
  return (last == "-c" && model::is_shell(xargs_command[size - 2])) ||
         (xargs_command[size - 2] == "-c" && model::is_shell(xargs_command[size - 3]) &&
          last == placeholder_of(xargs_command));
}

}  // namespace hangdog::agent
