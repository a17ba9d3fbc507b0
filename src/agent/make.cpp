#include "agent/make.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/stack/memory.hpp"

namespace hangdog::agent {
namespace {

// make's record of a child has the child's pid, and shortly before that a pointer to the target.
constexpr size_t words_before_the_pid = 12;
// A target begins with two pointers to its name, and has its recipe in fifth place. That begins with a file and a line.
constexpr uint64_t recipe_in_target = 32;
// Records of children are the latest that it has allocated, or fill gaps in what it has read.
constexpr uint64_t most_of_the_heap = 16 << 20;

std::string name_at(probe::stack::Memory& memory, uint64_t address) {
  constexpr size_t longest_name = 4096;
  std::string name;
  while (name.size() < longest_name) {
    const auto letter = memory.at<char>(address + name.size());
    if (letter == '\0') return name == model::printable(name) ? name : "";
    if (!letter) break;
    name += *letter;
  }
  return "";
}

model::WorkflowRule target_at(probe::stack::Memory& memory, uint64_t target) {
  const uint64_t name = memory.at(target).value_or(0);
  if (name == 0 || memory.at(target + sizeof name) != name) return {};
  const uint64_t recipe = memory.at(target + recipe_in_target).value_or(0);
  const auto file = memory.at(recipe);
  const auto line = memory.at<uint32_t>(recipe + sizeof name);
  if (!file || !line) return {};
  // Its built-in rules are in no file.
  return {*file == 0 ? "built-in" : fmt::format("{}:{}", name_at(memory, *file), *line), name_at(memory, name)};
}

}  // namespace

model::WorkflowRule read_make_target(model::Pid make, model::Pid child) {
  const probe::MemoryMap map = probe::read_memory_map(make);
  const auto heap = std::ranges::find(map, "[heap]", &probe::Mapping::path);
  if (heap == map.end()) return {};
  std::vector<uint64_t> words(std::min(heap->size(), most_of_the_heap) / sizeof(uint64_t));
  const auto bytes = std::as_writable_bytes(std::span(words));
  probe::read_memory(make, heap->start + (heap->size() - bytes.size()), bytes);
  probe::stack::Memory memory(make, map);
  const auto pid = static_cast<uint32_t>(child);
  model::WorkflowRule found;
  for (size_t at = words_before_the_pid; at < words.size(); ++at) {
    if (static_cast<uint32_t>(words[at]) != pid && words[at] >> 32 != pid) continue;
    for (size_t before = 1; before <= words_before_the_pid; ++before) {
      model::WorkflowRule rule = target_at(memory, words[at - before]);
      if (rule.output.empty()) continue;
      // The same number may stand elsewhere by chance.
      if (!found.output.empty() && found.output != rule.output) return {};
      found = std::move(rule);
      break;
    }
  }
  return found;
}

}  // namespace hangdog::agent
