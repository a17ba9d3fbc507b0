// What torch.distributed has noted in one process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/duration.hpp"
#include "model/fields.hpp"
#include "model/id_set.hpp"

namespace hangdog::model {

// An entry of its Flight Recorder.
struct TorchCollective {
  std::string call;       // "all_reduce"
  int64_t elements = -1;  // only where all members must agree on it
  bool pending = false;
  HANGDOG_FIELDS(call, elements, pending)
};

struct ProcessGroup {
  std::string name;  // the same on all members
  int32_t size = 0;
  uint64_t collectives = 0;  // how many the rank has entered
  // Gloo counts sends and receives along with them, which cannot be undone once the first entries are overwritten.
  bool count_is_exact = true;
  std::vector<TorchCollective> recent;  // oldest first
  bool has_pending_message = false;
  HANGDOG_FIELDS(name, size, collectives, count_is_exact, recent, has_pending_message)
};

struct TorchState {
  Rank rank = -1;  // global; unknown where PyTorch's libraries have no symbols
  int32_t size = 0;
  bool uses_nccl = false;
  bool recorded = false;                    // its Flight Recorder could be read
  std::vector<ProcessGroup> groups;         // of each backend
  std::optional<Seconds> times_out_within;  // the first of its pending operations
  HANGDOG_FIELDS(rank, size, uses_nccl, recorded, groups, times_out_within)
};

}  // namespace hangdog::model
