// Where PyTorch's ranks stood in their process groups, as its messages and dumps tell it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/verdict.hpp"

namespace hangdog::logs {

// PyTorch's name for the group of all ranks.
inline constexpr const char* default_group = "0";
inline constexpr int32_t most_torch_ranks = 1 << 20;

struct Operation {
  std::optional<int64_t> number;  // in its group's sequence
  std::string name;
  std::string size;  // "64 elements"; empty unless all ranks must agree on it
  // Sends and receives are counted apart from collectives, and differently by each rank.
  bool between_two = false;
};

// `name` is spelt as in messages or as in dumps. `type` may be empty.
Operation operation_of(std::optional<int64_t> number, std::string_view name, std::optional<int64_t> elements,
                       std::string_view type);

// What one message or dump says of one rank in one group.
struct Standing {
  model::Quote quote;
  std::optional<model::Rank> rank;  // in the whole job
  std::optional<int32_t> rank_in_group;
  std::optional<int32_t> task;  // of srun or mpirun, which may have started many ranks
  std::string group;            // empty if it is not named
  std::string purpose;          // of the group
  std::optional<int64_t> enqueued;
  std::optional<int64_t> completed;
  std::optional<Operation> waits_in;
  std::vector<Operation> recent;
  model::IdSet misses;  // those that it says did not come, by their ranks in the group
  bool gave_up = false;
  bool from_dump = false;
};

struct Standings {
  std::vector<Standing> all;
  std::map<std::string, model::RankSet> members;  // of the groups that dumps list
  int32_t ranks_at_least = 0;
  model::RankSet dumped;
  model::RankSet unreadable;  // whose dumps were given, and of no use
  bool under_torchrun = false;
  bool some_left_out = false;  // by Ray, which folds similar lines, or because there are too many
};

}  // namespace hangdog::logs
