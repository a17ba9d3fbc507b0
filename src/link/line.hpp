// One end of the connection between an agent and the supervisor. Nothing here blocks.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "link/messages.hpp"
#include "sys/deadline.hpp"
#include "sys/fd.hpp"

namespace hangdog::link {

class Line {
 public:
  virtual ~Line() = default;
  virtual void send(const Message& message) = 0;
  // Call it until it gives nothing, before each poll() of fd().
  virtual std::optional<Message> receive() = 0;
  virtual int fd() const = 0;
  virtual short poll_events() const = 0;
  virtual bool closed() const = 0;
};

// Over one end of a stream socket pair, for the agent on the supervisor's own node.
std::unique_ptr<Line> local_line(sys::Fd socket);

// Dials the supervisor at each address of the invitation, and keeps to the one that answers first. It reconnects by
// itself. Throws std::runtime_error if the invitation is malformed.
std::unique_ptr<Line> remote_line(const std::string& invitation);

}  // namespace hangdog::link
