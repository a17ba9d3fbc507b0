// The node's TCP and Unix sockets, from the kernel's sock_diag.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "model/duration.hpp"
#include "model/stack.hpp"

namespace hangdog::probe {

struct Socket {
  bool tcp = false;
  bool listening = false;
  bool connecting = false;
  uint64_t peer = 0;  // the inode of the other end, if that is on this node
  std::string local;
  std::string remote;
  uint16_t local_port = 0;
  uint16_t remote_port = 0;
  uint64_t unacknowledged = 0;  // bytes that were sent again and again
  bool has_bytes_to_send = false;
  uint64_t transferred = 0;
  bool named = false;  // a Unix socket with an address, so not one of a pair
};

// By inode.
using Sockets = std::unordered_map<uint64_t, Socket>;
Sockets read_sockets();

// How long a read or write on a process's socket may block: zero for ever. Nothing if that cannot be read.
std::optional<model::Seconds> socket_time_out(model::Pid pid, int fd, bool writing);
// With TCP_USER_TIMEOUT the kernel gives up on bytes that the peer does not take, and wakes all that wait on the
// socket.
bool has_a_user_time_out(model::Pid pid, int fd);

}  // namespace hangdog::probe
