// Where PyTorch's libraries keep their process groups and their Flight Recorder.
#pragma once

#include <map>
#include <mutex>

#include "probe/memory_map.hpp"

namespace hangdog::probe::torch {

// As the file has them; 0 for one that it lacks.
struct Symbols {
  uint64_t registry = 0;
  uint64_t flight_recorder = 0;
};

// The tables of symbols are some 80 MB, so each library's are searched once for all processes.
class SymbolCache {
 public:
  // It can block. Nothing while another thread is searching that file.
  std::optional<Symbols> find(model::Pid pid, const Mapping& library);

 private:
  std::mutex mutex_;
  std::map<std::pair<uint64_t, uint64_t>, std::optional<Symbols>> known_;  // by device and inode
};

}  // namespace hangdog::probe::torch
