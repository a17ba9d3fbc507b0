#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "link/line.hpp"

namespace hangdog::link {
namespace {

// Each message goes behind its length.
class LocalLine : public Line {
 public:
  explicit LocalLine(sys::Fd socket) : socket_(std::move(socket)) {}

  void send(const Message& message) override {
    if (outgoing_.size() > largest_message) return;
    const std::string bytes = encode(message);
    const Length length = bytes.size();
    outgoing_.append(reinterpret_cast<const char*>(&length), sizeof length).append(bytes);
    flush();
  }

  std::optional<Message> receive() override {
    flush();
    for (;;) {
      Length length = 0;
      if (incoming_.size() >= sizeof length) std::memcpy(&length, incoming_.data(), sizeof length);
      if (incoming_.size() < sizeof length + length) {
        if (!fill()) return std::nullopt;
        continue;
      }
      auto message = decode(std::string_view(incoming_).substr(sizeof length, length));
      incoming_.erase(0, sizeof length + length);
      if (message) return message;
    }
  }

  int fd() const override { return closed_ ? -1 : socket_.get(); }
  short poll_events() const override { return outgoing_.empty() ? POLLIN : POLLIN | POLLOUT; }
  bool closed() const override { return closed_; }

 private:
  using Length = uint32_t;

  void flush() {
    if (outgoing_.empty()) return;
    const ssize_t count = ::send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) outgoing_.erase(0, count);
  }

  bool fill() {
    char block[16384];
    const ssize_t count = recv(socket_.get(), block, sizeof block, MSG_DONTWAIT);
    if (count > 0) incoming_.append(block, count);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) closed_ = true;
    return count > 0;
  }

  sys::Fd socket_;
  std::string incoming_;
  std::string outgoing_;
  bool closed_ = false;
};

}  // namespace

std::unique_ptr<Line> local_line(sys::Fd socket) { return std::make_unique<LocalLine>(std::move(socket)); }

}  // namespace hangdog::link
