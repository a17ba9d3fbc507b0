// Who holds the other end of a pipe or socket, or the same eventfd or shared memory.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/snapshot.hpp"
#include "probe/file_locks.hpp"
#include "probe/memory_map.hpp"
#include "probe/sockets.hpp"

namespace hangdog::probe {

// The state of one node for the length of one look, read when first needed. It may be used from several threads.
class Descriptors {
 public:
  explicit Descriptors(std::set<model::Pid> members) : members_(std::move(members)) {}

  // Nothing if `fd` is a file on a disk or a server.
  std::optional<model::Channel> channel(model::Pid pid, int fd, bool writing);
  // Whether it is one end of a socket pair.
  bool is_paired(model::Pid pid, int fd);
  // Those that have the same memory mapped, or a descriptor through which they could map it.
  model::Sharers sharers_of(const Mapping& mapping);
  // Those that have the same file open through a description with that lock, which any of them can release.
  model::Sharers lockers_of(model::Pid pid, int fd, const HeldLock& lock);
  const Sockets& sockets();
  bool is_member(model::Pid pid) const { return members_.contains(pid); }

 private:
  struct Holder {
    model::Pid pid;
    int fd;
  };
  void find_holders();
  void find_mappers();
  const std::vector<Holder>& holders_of(const std::string& name);
  void add_holder(model::Pid pid, std::vector<model::Pid>& peers, std::vector<std::string>& outsiders) const;
  void add_peers(model::Channel& channel, const std::string& name, bool check_direction);

  std::set<model::Pid> members_;
  std::once_flag holders_found_;
  std::once_flag mappers_found_;
  std::once_flag sockets_found_;
  std::map<std::pair<uint64_t, uint64_t>, std::set<model::Pid>> mappers_;  // by device and inode
  std::unordered_map<std::string, std::vector<Holder>> holders_;           // by what /proc/PID/fd shows
  Sockets sockets_;
};

// Each open descriptor, and what /proc/PID/fd shows for it.
std::vector<std::pair<int, std::string>> open_descriptors(model::Pid pid);
// The 77 of "socket:[77]".
std::optional<uint64_t> socket_inode(std::string_view name);

// Empty if it cannot be read.
std::string fdinfo_of(model::Pid pid, int fd);
int open_flags_in(std::string_view fdinfo);

}  // namespace hangdog::probe
