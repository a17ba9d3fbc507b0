// Reading and writing through file mappings, which no counter of the process shows.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "probe/memory_map.hpp"

namespace hangdog::probe {

// A file that MPI or another runtime keeps for itself, and may stir while the program stands still.
bool is_runtime_file(std::string_view path);

// Follows the files that one process has mapped as data. Only pages that it has in memory are read.
class MappedFiles {
 public:
  void update(const MemoryMap& map);
  bool empty() const { return chunks_.empty(); }

  // Whether pages have come in or changed. It takes about the time of reading `budget` bytes, and goes on from there
  // at the next call. It can block.
  bool moved(model::Pid pid, uint64_t budget);
  // The kernel counts a page as written anew after each write-back, even if its bytes stay the same. This many bytes
  // are mapped for which that says nothing.
  uint64_t idly_dirtied() const { return runtime_bytes_ + (seen_whole_ ? writable_bytes_ : 0); }

 private:
  struct Chunk {
    Remote start{};
    uint64_t bytes = 0;
    uint64_t inode = 0;
    uint64_t offset = 0;
    bool writable = false;
    bool operator==(const Chunk&) const = default;
  };
  struct Reading {
    size_t resident = 0;  // pages
    std::optional<uint64_t> digest;
  };
  static Reading read(model::Pid pid, int pagemap, const Chunk& chunk);

  std::vector<Chunk> chunks_;
  std::map<size_t, Reading> readings_;  // by chunk
  size_t next_ = 0;
  size_t last_moved_ = 0;
  uint64_t runtime_bytes_ = 0;
  uint64_t writable_bytes_ = 0;
  bool seen_whole_ = false;  // every writable page was compared in the last call
};

}  // namespace hangdog::probe
