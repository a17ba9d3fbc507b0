// A process that uses torch.distributed. Nothing is loaded into it or asked of it: its memory is only read.
#pragma once

#include "model/torch.hpp"
#include "probe/torch/symbols.hpp"

namespace hangdog::probe::torch {

// Known by the names of their threads, which a forked worker does not have.
struct Backends {
  bool gloo = false;
  bool nccl = false;
  bool guessed = false;  // older releases give all threads one name, with or without a backend
  bool operator==(const Backends&) const = default;
};
Backends find_backends(model::Pid pid);

struct Membership {
  model::Rank rank = -1;
  int32_t size = 0;
};

class Process {
 public:
  // It can block. Nothing if it is worth another try.
  static std::optional<Process> open(model::Pid pid, Backends backends, SymbolCache& symbols);

  const Backends& backends() const { return backends_; }
  // Of the default group.
  std::optional<Membership> membership() const;
  // How many operations it has started. Cheap enough for a pulse.
  std::optional<uint64_t> operations() const;
  model::TorchState state() const;

 private:
  std::map<std::string, Membership> groups() const;

  model::Pid pid_ = 0;
  Backends backends_;
  std::optional<Remote> registry_;
  std::map<std::string, Remote> flight_recorders_;  // by backend
};

}  // namespace hangdog::probe::torch
