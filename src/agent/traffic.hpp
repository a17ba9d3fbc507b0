// The bytes that a process reads and writes, less those that are not the job's own work.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agent/members.hpp"
#include "probe/stacks.hpp"

namespace hangdog::agent {

// The node's TCP connections.
struct Connections {
  static Connections read();

  std::map<uint64_t, uint64_t> transferred;  // by inode
  uint64_t digest = 0;                       // of which there are
};

class Traffic {
 public:
  struct Change {
    bool active = false;
    uint64_t written = 0;
    bool unread = false;
  };
  // Since the last call. `held_in_mpi`: it has sat in one MPI call all that time.
  Change files_and_pipes(const Member& member, bool held_in_mpi, const std::shared_ptr<probe::StackReader>& stacks);
  // send() and recv() are in no counter of the process. `connections` is read on first need.
  bool over_tcp(const Member& member, std::optional<Connections>& connections);
  // The kernel adds an ended child's bytes to its parent's, and these have been counted already.
  void discount(const Traffic& child);

 private:
  bool serves_a_runtime(model::Pid pid, model::Pid tid, const std::shared_ptr<probe::StackReader>& stacks);

  std::optional<probe::Io> total_;
  probe::Io counted_in_children_;
  uint64_t faults_of_children_ = 0;  // as of `total_`
  std::map<model::Pid, probe::Io> threads_;
  std::map<model::Pid, bool> service_;
  std::optional<uint64_t> tcp_bytes_;
  std::vector<uint64_t> socket_inodes_;
  std::optional<uint64_t> listed_at_digest_;
};

}  // namespace hangdog::agent
