// Tells working from spinning, by how much of a sample of a process's memory changes.
#pragma once

#include <optional>
#include <vector>

#include "model/snapshot.hpp"
#include "probe/memory_map.hpp"
#include "sys/deadline.hpp"

namespace hangdog::probe {

class MemorySample {
 public:
  // Picks at most `most_pages` pages that are in RAM, so nothing is paged in, and reads them a first time. What belongs
  // to MPI and the system's libraries is left out, since it changes in a rank that only waits.
  MemorySample(model::Pid pid, const MemoryMap& map, size_t most_pages);
  // The same for only the memory that it shares with other processes, where MPI has its queues.
  static MemorySample of_shared_memory(model::Pid pid, const MemoryMap& map);

  struct Change {
    model::Motion motion;
    bool shared_changed = false;  // in memory that other processes can write too
    uint64_t shared_digest = 0;
  };
  // Reads them again. Nothing if they could not be read.
  std::optional<Change> change() const;
  // Reads them again, and counts the blocks that have changed for the first time.
  size_t newly_changed();
  // Reads them again, and tells whether any has changed since the last reading.
  bool has_changed_again();

 private:
  struct Page {
    Remote address;
    bool shared;
  };
  MemorySample(model::Pid pid, const std::vector<const Mapping*>& mappings, size_t most_pages);
  std::vector<uint32_t> hash_blocks() const;

  model::Pid pid_;
  std::vector<Page> pages_;
  std::vector<uint32_t> hashes_;
};

// Follows the memory of a rank through one long MPI call. One that only waits keeps changing the same few blocks, such
// as counters and its stack. One whose buffers fill, or whose requests finish, keeps changing new ones. Data that
// equal what they replace change none, but on their way they pass through shared queues, which waiting leaves alone.
class DataWatch {
 public:
  struct Paging {
    uint64_t resident = 0;
    uint64_t faults = 0;
  };
  DataWatch(MemorySample sample, std::optional<MemorySample> queues, sys::Instant sampled_at, Paging paging)
      : sample_(std::move(sample)), queues_(std::move(queues)), moved_at_(sampled_at), paging_(paging) {}

  // Reads the sample again. Returns for how long nothing new has changed.
  model::Seconds still_for(Paging paging);
  // So much has changed that a fresh sample would tell more.
  bool is_spent() const;

 private:
  bool reaches_new_pages(Paging paging);

  MemorySample sample_;
  std::optional<MemorySample> queues_;
  sys::Instant moved_at_;
  Paging paging_;
  sys::Instant paging_read_at_ = sys::now();
  std::optional<size_t> changed_;  // in all, from the first reading on
};

}  // namespace hangdog::probe
