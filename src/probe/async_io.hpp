// Reads and writes by Linux AIO and io_uring, which show only in the rings that the process shares with the kernel.
#pragma once

#include <map>
#include <vector>

#include "probe/memory_map.hpp"

namespace hangdog::probe {

// All that AsyncIo needs of a map.
MemoryMap rings_in(const MemoryMap& map);

class AsyncIo {
 public:
  // `descriptors` as from open_descriptors().
  void update(model::Pid pid, const MemoryMap& map, const std::vector<std::pair<int, std::string>>& descriptors);
  bool empty() const { return contexts_.empty() && rings_.empty(); }
  // Whether any has completed since the last call. It can block.
  bool moved(model::Pid pid);

 private:
  struct Context {
    std::optional<uint32_t> tail;
  };
  struct Ring {
    int fd = -1;
    std::optional<Mapping> requests;
    std::optional<uint32_t> submitted;
    uint32_t completed = 0;
  };
  static bool context_moved(model::Pid pid, Remote start, Context& context);
  static bool ring_moved(model::Pid pid, Ring& ring);

  std::map<Remote, Context> contexts_;              // Linux AIO
  std::map<std::pair<int, uint64_t>, Ring> rings_;  // io_uring, by descriptor and inode
};

}  // namespace hangdog::probe
