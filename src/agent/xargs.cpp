#include "agent/xargs.hpp"

#include <sys/stat.h>

#include <algorithm>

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

}  // namespace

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

std::optional<int32_t> match_xargs_item(const std::vector<std::string>& items, int32_t after,
                                        const std::vector<std::string>& xargs_command,
                                        const std::vector<std::string>& command) {
  // What is left without the words of the template came from the item.
  std::vector<std::string> own = unquoted_words(command);
  const auto pattern = unquoted_words(xargs_command);
  const auto program = std::find_if(pattern.begin(), pattern.end(), [&](const auto& word) {
    return !own.empty() && std::find(own.begin(), own.end(), word) != own.end() && !model::to_number<int>(word) &&
           !word.starts_with("-");
  });
  for (auto word = program; word != pattern.end(); ++word) {
    if (const auto same = std::find(own.begin(), own.end(), *word); same != own.end()) own.erase(same);
  }
  const std::string text = " " + model::join(own, " ") + " ";

  std::optional<int32_t> best;
  size_t best_score = 0;
  for (size_t index = after; index < items.size(); ++index) {
    const std::string item = model::join(unquoted_words({items[index]}), " ");
    if (text == " " + item + " ") return index + 1;
    // A shell may have replaced itself with the last command of the item, and dropped its redirections.
    const size_t score = model::contains(text, item)                               ? item.size()
                         : !own.empty() && model::contains(" " + item + " ", text) ? text.size()
                                                                                   : 0;
    if (score > best_score) {
      best = index + 1;
      best_score = score;
    }
  }
  return best;
}

bool xargs_runs_its_items(const std::vector<std::string>& xargs_command) {
  const size_t size = xargs_command.size();
  if (size < 3) return false;
  const std::string& last = xargs_command.back();
  const bool placeholder = std::any_of(xargs_command.begin(), xargs_command.end() - 1, [&](const auto& word) {
    return word == last || word == "-I" + last || (last == "{}" && model::is_one_of(word, {"-i", "--replace"}));
  });
  return last == "-c" || (xargs_command[size - 2] == "-c" && placeholder);
}

}  // namespace hangdog::agent
