// The bytes that a process reads and writes, less those that are not the job's own work.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "agent/members.hpp"
#include "agent/thread_roles.hpp"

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
    uint8_t signs = 0;  // of work
    bool chatter = false;
    bool by_messengers = false;  // whether that is work is for stir() to say
    bool bulk = false;           // more than chatter ever comes to
    uint64_t written = 0;
    bool unread = false;
  };
  struct Circumstances {
    bool held_in_mpi = false;     // it has sat in one MPI call all that time
    bool repeats_itself = false;  // the output of its task does
  };
  // Since the last call.
  Change files_and_pipes(Member& member, Circumstances circumstances, const StackReading& stacks);
  // send() and recv() are in no counter of the process, nor of a thread. `connections` is read on first need.
  Change over_tcp(const Member& member, std::optional<Connections>& connections);
  // The kernel adds an ended child's bytes to its parent's, and these have been counted already.
  void discount(const Traffic& child);

  ThreadRoles roles;

 private:
  bool writes_between_sleeps(const Member& member, model::Pid tid);

  std::optional<probe::Io> total_;
  probe::Io threads_ahead_;  // what they did after we had read the total, which the next total will hold
  probe::Io counted_in_children_;
  uint64_t faults_of_children_ = 0;  // as of `total_`
  std::map<model::Pid, probe::Io> threads_;
  std::set<model::Pid> seen_asleep_;  // after they last read or wrote
  std::optional<model::Seconds> cpu_time_;
  std::optional<uint64_t> tcp_bytes_;
  std::vector<uint64_t> socket_inodes_;
  std::optional<uint64_t> listed_at_digest_;
};

}  // namespace hangdog::agent
