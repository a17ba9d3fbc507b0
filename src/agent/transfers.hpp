// A long transfer over RDMA shows in no counter of the process, only in the port's. Those count a file system's traffic
// and other jobs' too, so a standstill is credited with no more bytes than its own pending operations could move.
#pragma once

#include "agent/equipment.hpp"
#include "agent/members.hpp"

namespace hangdog::agent {

class Transfers {
 public:
  // Marks as active the parts that the port's traffic may belong to.
  void credit(Members& members, Equipment& equipment, model::Pulse& pulse);

 private:
  std::map<model::Part, uint64_t> credited_;  // bytes, since each last moved by itself
  std::optional<probe::RdmaBytes> counters_;
  sys::Instant read_at_;
};

}  // namespace hangdog::agent
