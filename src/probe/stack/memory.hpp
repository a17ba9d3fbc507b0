// Many small reads from another process, at the cost of few system calls.
#pragma once

#include <map>
#include <vector>

#include "probe/memory_map.hpp"

namespace hangdog::probe::stack {

// A piece of a stack, as it was at one moment.
struct StackCopy {
  uint64_t start = 0;
  std::vector<std::byte> bytes;
};
StackCopy copy_stack(model::Pid pid, uint64_t stack_pointer, size_t size);

// Keeps each page that it has read, so use one for one moment only. It never touches a device's memory.
class Memory {
 public:
  Memory(model::Pid pid, const MemoryMap& map, StackCopy copy = {}) : pid_(pid), map_(map), copy_(std::move(copy)) {}

  bool read(uint64_t address, std::span<std::byte> into);
  template <typename T = uint64_t>
  std::optional<T> at(uint64_t address) {
    T value{};
    return read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }

 private:
  const std::vector<std::byte>& page(uint64_t start);

  model::Pid pid_;
  const MemoryMap& map_;
  StackCopy copy_;
  std::map<uint64_t, std::vector<std::byte>> pages_;
};

// Whether reading there would find the page in memory, and so cannot wait for a file.
bool is_resident(int pagemap, uint64_t address);

}  // namespace hangdog::probe::stack
