#include "probe/async_io.hpp"

#include <fmt/core.h>
#include <linux/aio_abi.h>

#include <algorithm>

#include "model/text.hpp"
#include "probe/descriptors.hpp"
#include "probe/mounts.hpp"
#include "probe/proc.hpp"
#include "sys/file.hpp"

namespace hangdog::probe {
namespace {

// struct aio_ring, which is in no header of the kernel's. Its events follow it.
struct AioHeader {
  uint32_t id, slots, head, tail, magic, compatible_features, incompatible_features, length;
};

constexpr std::string_view io_uring_name = "anon_inode:[io_uring]";
constexpr uint64_t io_uring_requests_offset = 0x10000000;  // IORING_OFF_SQES
// Of the latest requests or events, this many are read.
constexpr uint32_t most_ring_entries = 64;

// An idle event loop makes these too. By number, since older headers lack the names.
bool only_waits(uint8_t opcode) {
  enum : uint8_t { poll = 6, unpoll = 7, timeout = 11, untimeout = 12, cancel = 14, link_timeout = 15, epoll_ctl = 29 };
  constexpr uint8_t waits[] = {poll, unpoll, timeout, untimeout, cancel, link_timeout, epoll_ctl};
  return std::ranges::find(waits, opcode) != std::end(waits);
}

}  // namespace

MemoryMap rings_in(const MemoryMap& map) {
  MemoryMap rings;
  std::ranges::copy_if(map, std::back_inserter(rings), [](const Mapping& mapping) {
    return mapping.path == "/[aio]" || mapping.path == io_uring_name;
  });
  return rings;
}

void AsyncIo::update(model::Pid pid, const MemoryMap& map,
                     const std::vector<std::pair<int, std::string>>& descriptors) {
  auto contexts = std::exchange(contexts_, {});
  for (const Mapping& mapping : map) {
    if (mapping.path == "/[aio]") contexts_[mapping.start] = contexts[mapping.start];
  }
  auto rings = std::exchange(rings_, {});
  for (const auto& [fd, name] : descriptors) {
    if (name != io_uring_name) continue;
    const uint64_t inode = cached_facts(proc_path(pid, fmt::format("fd/{}", fd))).value_or(FileFacts{}).inode;
    Ring& ring = rings_[{fd, inode}] = rings[{fd, inode}];
    ring.fd = fd;
    for (const Mapping& mapping : map) {
      if (mapping.path == io_uring_name && mapping.inode == inode && mapping.offset == io_uring_requests_offset)
        ring.requests = mapping;
    }
  }
}

bool AsyncIo::context_moved(model::Pid pid, Remote start, Context& context) {
  const auto header = read_value<AioHeader>(pid, start);
  if (!header || header->slots == 0) return false;
  const uint32_t slots = header->slots;
  const auto before = std::exchange(context.tail, header->tail);
  if (!before) return false;
  const uint32_t added = (header->tail + slots - *before) % slots;
  for (uint32_t back = 1; back <= std::min(added, most_ring_entries); ++back) {
    const uint64_t slot = (header->tail + slots - back) % slots;
    const auto event = read_value<io_event>(pid, start + (header->length + slot * sizeof(io_event)));
    if (event && event->res > 0) return true;
  }
  return false;
}

bool AsyncIo::ring_moved(model::Pid pid, Ring& ring) {
  const std::string facts = fdinfo_of(pid, ring.fd);
  const auto submitted = number_in(facts, "SqHead:");
  const auto completed = number_in(facts, "CqTail:");
  const auto mask = value_in(facts, "SqMask:\t0x");
  if (!submitted || !completed || !mask) return false;
  const auto before = std::exchange(ring.submitted, *submitted);
  const bool any_completed = std::exchange(ring.completed, *completed) != *completed;
  if (!before || !any_completed) return false;
  // What cannot be read may have been a read or a write.
  if (!ring.requests) return true;
  const uint64_t slots = model::to_number<uint64_t>(*mask, 16).value_or(0) + 1;
  // Requests have 64 bytes, or 128. In the second case every other one is misread, and taken for work.
  constexpr uint64_t request_bytes = 64;
  const uint32_t added = static_cast<uint32_t>(*submitted) - *before;
  // A request is often made in one pulse and completed in the next.
  const uint64_t recent = std::min<uint64_t>({uint64_t{added} + 1, *submitted, most_ring_entries});
  for (uint64_t back = 1; back <= recent; ++back) {
    const auto opcode = read_value<uint8_t>(pid, ring.requests->start + (*submitted - back) % slots * request_bytes);
    if (!opcode || !only_waits(*opcode)) return true;
  }
  return false;
}

bool AsyncIo::moved(model::Pid pid) {
  bool moved = false;
  for (auto& [start, context] : contexts_) moved |= context_moved(pid, start, context);
  for (auto& entry : rings_) moved |= ring_moved(pid, entry.second);
  return moved;
}

}  // namespace hangdog::probe
