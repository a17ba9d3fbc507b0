// The bytes that a process reads and writes, less those that are not the job's own work.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "agent/members.hpp"
#include "probe/sockets.hpp"
#include "probe/stacks.hpp"

namespace hangdog::agent {

class Traffic {
 public:
  struct Change {
    bool active = false;
    uint64_t written = 0;
  };
  // Since the last call. `held_in_mpi`: it has sat in one MPI call all that time.
  Change files_and_pipes(const Member& member, bool held_in_mpi, const std::shared_ptr<probe::StackReader>& stacks);
  // send() and recv() are in no counter of the process. `sockets` is read on first need.
  bool over_tcp(const Member& member, std::optional<probe::Sockets>& sockets);
  // The kernel adds an ended child's bytes to its parent's, and these have been counted already.
  void discount(const Traffic& child);

 private:
  bool serves_a_runtime(model::Pid pid, model::Pid tid, const std::shared_ptr<probe::StackReader>& stacks);

  std::optional<probe::Io> total_;
  probe::Io counted_in_children_;
  std::map<model::Pid, probe::Io> threads_;
  std::map<model::Pid, bool> service_;
  std::optional<uint64_t> tcp_bytes_;
};

}  // namespace hangdog::agent
