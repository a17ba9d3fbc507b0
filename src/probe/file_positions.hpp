// How far a process has come in its open files. splice() moves bytes that no counter shows, but it moves these.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/stack.hpp"

namespace hangdog::probe {

class FilePositions {
 public:
  // `descriptors` as from open_descriptors(). Those that `parent` has too are left out, since others move them.
  void update(model::Pid parent, const std::vector<std::pair<int, std::string>>& descriptors);
  bool empty() const { return files_.empty(); }
  // Whether any has moved forward since the last call.
  bool moved(model::Pid pid);

 private:
  struct Position {
    uint64_t inode = 0;
    uint64_t offset = 0;
    uint64_t size = 0;
  };
  std::map<int, Position> files_;
};

}  // namespace hangdog::probe
