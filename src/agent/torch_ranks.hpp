// Finds the ranks of torch.distributed, however they were started, by asking their memory which they are.
#pragma once

#include "agent/members.hpp"

namespace hangdog::agent {

// For one that a launcher has numbered, but that only starts the ranks of another world, as under `srun torchrun`. The
// rest of that rank's processes give it up too.
void give_up_rank(Member& member, std::map<model::Pid, Member>& members);

class TorchRanks {
 public:
  explicit TorchRanks(std::string host) : host_(std::move(host)) {}

  // Call it for each pulse. It reads anything only when a Python's threads have come or gone.
  void find(Members& members);

 private:
  struct Search {
    int32_t threads = 0;
    int tries = 0;
  };
  void open(Member& member, Search& search);
  void assign(Member& member, probe::torch::Membership own, Members& members);

  std::string host_;
  std::shared_ptr<probe::torch::SymbolCache> symbols_ = std::make_shared<probe::torch::SymbolCache>();
  std::map<model::ProcessRef, Search> searches_;
};

}  // namespace hangdog::agent
