// Module and offset to function, file and line.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "model/stack.hpp"

namespace hangdog::symbols {

// Remembers its answers, and holds no file between calls. It may be called from several threads, and one that is
// abandoned inside it holds up no look-up in another module.
class Resolver {
 public:
  // For each offset its places, innermost inlined call first; none where nothing is known. `pid` is a process on this
  // node that has the module mapped: a deleted file, or one in a container, is reached through it. It blocks
  // while the module's file does not answer.
  std::vector<std::vector<model::Place>> resolve(const model::Module& module, model::Pid pid,
                                                 const std::vector<uint64_t>& offsets);

 private:
  struct Entry;
  std::mutex mutex_;
  std::map<model::Module, std::shared_ptr<Entry>> modules_;
};

}  // namespace hangdog::symbols
