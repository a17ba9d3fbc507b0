#include <poll.h>
#include <sys/epoll.h>

#include <zmq.hpp>

#include "link/invitation.hpp"
#include "link/line.hpp"

namespace hangdog::link {
namespace {

class RemoteLine : public Line {
 public:
  explicit RemoteLine(const Invitation& invitation) : readiness_(epoll_create1(EPOLL_CLOEXEC)) {
    for (const auto& endpoint : invitation.endpoints) {
      zmq::socket_t& socket = sockets_.emplace_back(context_, zmq::socket_type::dealer);
      socket.set(zmq::sockopt::curve_serverkey, invitation.server_key);
      socket.set(zmq::sockopt::curve_publickey, invitation.public_key);
      socket.set(zmq::sockopt::curve_secretkey, invitation.secret_key);
      socket.set(zmq::sockopt::maxmsgsize, int64_t{largest_message});
      socket.set(zmq::sockopt::linger, 0);
      socket.set(zmq::sockopt::ipv6, endpoint.starts_with("tcp://[") ? 1 : 0);
      socket.set(zmq::sockopt::connect_timeout, 3000);
      socket.set(zmq::sockopt::reconnect_ivl_max, 2000);
      socket.connect(endpoint);
      epoll_event event{EPOLLIN, {}};
      epoll_ctl(readiness_.get(), EPOLL_CTL_ADD, socket.get(zmq::sockopt::fd), &event);
    }
  }

  void send(const Message& message) override {
    const std::string bytes = encode(message);
    for (auto& socket : sockets_) socket.send(zmq::buffer(bytes), zmq::send_flags::dontwait);
  }

  std::optional<Message> receive() override {
    for (auto& socket : sockets_) {
      for (zmq::message_t bytes; socket.recv(bytes, zmq::recv_flags::dontwait);) {
        auto message = decode(bytes.to_string_view());
        if (!message) continue;
        keep_only(socket);
        return message;
      }
    }
    return std::nullopt;
  }

  int fd() const override { return readiness_.get(); }
  short poll_events() const override { return POLLIN; }
  bool closed() const override { return false; }

 private:
  void keep_only(zmq::socket_t& socket) {
    if (sockets_.size() == 1) return;
    zmq::socket_t kept = std::move(socket);
    for (auto& other : sockets_) {
      if (other) epoll_ctl(readiness_.get(), EPOLL_CTL_DEL, other.get(zmq::sockopt::fd), nullptr);
    }
    sockets_.clear();
    sockets_.push_back(std::move(kept));
  }

  zmq::context_t context_;
  std::vector<zmq::socket_t> sockets_;
  sys::Fd readiness_;
};

}  // namespace

std::unique_ptr<Line> remote_line(const std::string& invitation) {
  return std::make_unique<RemoteLine>(Invitation::parse(invitation));
}

}  // namespace hangdog::link
