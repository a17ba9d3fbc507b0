// Another process's address space: its layout and its bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/stack.hpp"

namespace hangdog::probe {

// An address in another process.
enum class Remote : uint64_t {};
constexpr uint64_t value_of(Remote address) { return static_cast<uint64_t>(address); }
constexpr Remote operator+(Remote address, uint64_t bytes) { return Remote{value_of(address) + bytes}; }

struct Mapping {
  Remote start{};
  Remote end{};
  bool readable = false;
  bool writable = false;
  bool executable = false;
  bool shared = false;
  uint64_t offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  std::string path;  // without " (deleted)"
  bool deleted = false;

  uint64_t size() const { return value_of(end) - value_of(start); }
};

using MemoryMap = std::vector<Mapping>;  // rising

// Empty if it cannot be read.
MemoryMap read_memory_map(model::Pid pid);
const Mapping* mapping_at(const MemoryMap& map, Remote address);

// Returns how many bytes could be read. It can block, on a page of a file that does not answer.
size_t read_memory(model::Pid pid, Remote from, std::span<std::byte> into);

template <typename T>
std::optional<T> read_value(model::Pid pid, Remote from) {
  T value{};
  if (read_memory(pid, from, std::as_writable_bytes(std::span(&value, 1))) != sizeof value) return std::nullopt;
  return value;
}

bool maps_code_from(const MemoryMap& map, std::string_view part_of_a_path);
bool maps_mpi(const MemoryMap& map);

}  // namespace hangdog::probe
