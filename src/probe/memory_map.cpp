#include "probe/memory_map.hpp"

#include <fmt/core.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>

#include "model/text.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

std::optional<Mapping> parse_mapping(std::string_view line) {
  const auto take = [&line](char separator) {
    const auto piece = line.substr(0, line.find(separator));
    line.remove_prefix(std::min(line.size(), piece.size() + 1));
    return piece;
  };
  const auto hexadecimal = [&](char separator) { return model::to_number<uint64_t>(take(separator), 16).value_or(0); };
  Mapping mapping;
  mapping.start = Remote{hexadecimal('-')};
  mapping.end = Remote{hexadecimal(' ')};
  const auto access = take(' ');
  if (access.size() != 4) return std::nullopt;
  mapping.readable = access[0] == 'r';
  mapping.writable = access[1] == 'w';
  mapping.executable = access[2] == 'x';
  mapping.shared = access[3] == 's';
  mapping.offset = hexadecimal(' ');
  const uint64_t major = hexadecimal(':');
  mapping.device = makedev(major, hexadecimal(' '));
  mapping.inode = model::to_number<uint64_t>(take(' ')).value_or(0);
  constexpr std::string_view deleted = " (deleted)";
  mapping.deleted = line.ends_with(deleted);
  if (mapping.deleted) line.remove_suffix(deleted.size());
  mapping.path = model::trim(line);
  return mapping;
}

}  // namespace

MemoryMap read_memory_map(model::Pid pid) {
  MemoryMap map;
  const auto text = sys::read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  const auto lines = model::split(text, '\n');
  map.reserve(lines.size());
  for (const auto line : lines) {
    if (auto mapping = parse_mapping(line)) map.push_back(std::move(*mapping));
  }
  return map;
}

const Mapping* mapping_at(const MemoryMap& map, Remote address) {
  const auto found = std::partition_point(map.begin(), map.end(), [&](const Mapping& m) { return m.end <= address; });
  return found != map.end() && found->start <= address ? &*found : nullptr;
}

size_t read_memory(model::Pid pid, Remote from, std::span<std::byte> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(value_of(from)), into.size()};
  return std::max<ssize_t>(process_vm_readv(pid, &local, 1, &remote, 1, 0), 0);
}

bool maps_code_from(const MemoryMap& map, std::string_view part_of_a_path) {
  return std::ranges::any_of(
      map, [&](const Mapping& mapping) { return mapping.executable && model::contains(mapping.path, part_of_a_path); });
}

bool maps_mpi(const MemoryMap& map) { return maps_code_from(map, "/libmpi"); }

}  // namespace hangdog::probe
