// Tells working from spinning, by how much of a sample of a process's memory changes.
#pragma once

#include <optional>
#include <vector>

#include "model/snapshot.hpp"
#include "probe/memory_map.hpp"

namespace hangdog::probe {

class MemorySample {
 public:
  // Picks at most `most_pages` pages that are in RAM, so nothing is paged in, and reads them a first time. What belongs
  // to MPI and the system's libraries is left out, since it changes in a rank that only waits.
  MemorySample(model::Pid pid, const MemoryMap& map, size_t most_pages);

  struct Change {
    model::Motion motion;
    bool shared_changed = false;  // in memory that other processes can write too
    uint64_t shared_digest = 0;
  };
  // Reads them again. Nothing if they could not be read.
  std::optional<Change> change() const;

 private:
  struct Page {
    Remote address;
    bool shared;
  };
  std::vector<uint32_t> hash_blocks() const;

  model::Pid pid_;
  std::vector<Page> pages_;
  std::vector<uint32_t> hashes_;
};

}  // namespace hangdog::probe
