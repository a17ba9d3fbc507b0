// The supervisor's end of the link to other nodes. It admits only this run's key, and never blocks.
#pragma once

#include <poll.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "link/messages.hpp"

namespace hangdog::link {

class Hub {
 public:
  // Listens on a free port of each of these addresses. Throws std::runtime_error.
  explicit Hub(const std::vector<std::string>& addresses);
  ~Hub();

  const std::string& invitation() const;
  // Dropped if the peer is gone or far behind.
  void send(const Peer& peer, std::string_view encoded);
  // Call it until it gives nothing, before each poll() of descriptors().
  std::optional<std::pair<Peer, Message>> receive();
  std::vector<pollfd> descriptors() const;
  // Shared values that several nodes send are held once. Call this now and then, to let go of those received so far.
  void forget_values();

 private:
  struct Sockets;
  std::unique_ptr<Sockets> sockets_;
};

}  // namespace hangdog::link
