#include "probe/stack/memory.hpp"

#include <unistd.h>

#include <algorithm>

namespace hangdog::probe::stack {
namespace {

constexpr uint64_t cached_page_size = 4096;
constexpr size_t most_cached_pages = 8192;

}  // namespace

StackCopy copy_stack(model::Pid pid, uint64_t stack_pointer, size_t size) {
  StackCopy copy{stack_pointer, std::vector<std::byte>(size)};
  copy.bytes.resize(read_memory(pid, Remote{stack_pointer}, copy.bytes));
  return copy;
}

const std::vector<std::byte>& Memory::page(uint64_t start) {
  if (pages_.size() >= most_cached_pages) pages_.clear();
  const auto [entry, fresh] = pages_.try_emplace(start);
  auto& bytes = entry->second;
  if (!fresh) return bytes;
  // What is not in the map is newer than the map.
  const Mapping* mapping = mapping_at(map_, Remote{start});
  if (mapping != nullptr && mapping->shared) return bytes;
  bytes.resize(cached_page_size);
  bytes.resize(read_memory(pid_, Remote{start}, bytes));
  return bytes;
}

bool Memory::read(uint64_t address, std::span<std::byte> into) {
  const uint64_t in_copy = address - copy_.start;
  if (in_copy < copy_.bytes.size() && into.size() <= copy_.bytes.size() - in_copy) {
    std::copy_n(copy_.bytes.begin() + in_copy, into.size(), into.begin());
    return true;
  }
  while (!into.empty()) {
    const uint64_t in_page = address % cached_page_size;
    const auto& bytes = page(address - in_page);
    if (bytes.size() != cached_page_size) return false;
    const size_t count = std::min(into.size(), cached_page_size - in_page);
    std::copy_n(bytes.begin() + in_page, count, into.begin());
    into = into.subspan(count);
    address += count;
  }
  return true;
}

bool is_resident(int pagemap, uint64_t address) {
  uint64_t entry = 0;
  return pread(pagemap, &entry, sizeof entry, address / getpagesize() * sizeof entry) > 0 && entry >> 63 != 0;
}

}  // namespace hangdog::probe::stack
