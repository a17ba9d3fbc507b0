// Who holds the other end of a pipe or socket.
#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "model/snapshot.hpp"
#include "probe/sockets.hpp"

namespace hangdog::probe {

// The state of one node for the length of one look, read when first needed. It may be used from several threads.
class Descriptors {
 public:
  explicit Descriptors(std::set<model::Pid> members) : members_(std::move(members)) {}

  // Nothing if `fd` is a file on a disk or a server.
  std::optional<model::Channel> channel(model::Pid pid, int fd, bool writing);
  const Sockets& sockets();
  bool is_member(model::Pid pid) const { return members_.contains(pid); }

 private:
  struct Holder {
    model::Pid pid;
    int fd;
  };
  void find_holders();
  void add_peers(model::Channel& channel, const std::string& name, bool check_direction);

  std::set<model::Pid> members_;
  std::once_flag holders_found_;
  std::once_flag sockets_found_;
  std::unordered_map<std::string, std::vector<Holder>> holders_;  // by what /proc/PID/fd shows
  Sockets sockets_;
};

// Each open descriptor, and what /proc/PID/fd shows for it.
std::vector<std::pair<int, std::string>> open_descriptors(model::Pid pid);
// The 77 of "socket:[77]".
std::optional<uint64_t> socket_inode(std::string_view name);

}  // namespace hangdog::probe
