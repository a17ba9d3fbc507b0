#include "probe/sockets.hpp"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <linux/unix_diag.h>

#include <cstring>
#include <map>
#include <vector>

#include "sys/pidfd.hpp"

namespace hangdog::probe {
namespace {

constexpr int tcp_syn_sent = 2;
constexpr int tcp_listen = 10;

// Calls `visit` with each answer, and with the start of its attribute `wanted` as an Attribute.
template <typename Answer, typename Attribute, typename Request, typename Visit>
void ask_sock_diag(const Request& request, int wanted, Visit visit) {
  const sys::Fd link(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  const struct {
    nlmsghdr header;
    Request body;
  } question{{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0}, request};
  if (!link || send(link.get(), &question, sizeof question, 0) < 0) return;
  std::vector<nlmsghdr> buffer(4096);
  for (ssize_t left = 0; (left = recv(link.get(), buffer.data(), buffer.size() * sizeof buffer[0], 0)) > 0;) {
    for (nlmsghdr* header = buffer.data(); NLMSG_OK(header, left); header = NLMSG_NEXT(header, left)) {
      if (header->nlmsg_type != SOCK_DIAG_BY_FAMILY) return;
      auto* answer = static_cast<Answer*>(NLMSG_DATA(header));
      Attribute value{};
      int length = static_cast<int>(header->nlmsg_len - NLMSG_LENGTH(sizeof *answer));
      for (auto* attribute = reinterpret_cast<rtattr*>(answer + 1); RTA_OK(attribute, length);
           attribute = RTA_NEXT(attribute, length)) {
        if (attribute->rta_type != wanted) continue;
        std::memcpy(&value, RTA_DATA(attribute), std::min<size_t>(sizeof value, RTA_PAYLOAD(attribute)));
      }
      visit(*answer, value);
    }
  }
}

std::string address_text(int family, const void* address) {
  char text[INET6_ADDRSTRLEN] = {};
  inet_ntop(family, address, text, sizeof text);
  const std::string_view mapped = "::ffff:";
  return std::string_view(text).starts_with(mapped) ? text + mapped.size() : text;
}

}  // namespace

Sockets read_sockets() {
  Sockets sockets;
  unix_diag_req local{AF_UNIX, 0, 0, ~0U, 0, UDIAG_SHOW_PEER | UDIAG_SHOW_NAME};
  ask_sock_diag<unix_diag_msg, uint32_t>(local, UNIX_DIAG_PEER, [&](const unix_diag_msg& answer, uint32_t peer) {
    // The name is the first attribute, where there is one.
    const bool named = peer != 0 && reinterpret_cast<const rtattr*>(&answer + 1)->rta_type == UNIX_DIAG_NAME;
    sockets[answer.udiag_ino] = {.listening = answer.udiag_state == tcp_listen, .peer = peer, .named = named};
  });

  std::map<std::tuple<std::string, uint16_t, std::string, uint16_t>, uint64_t> by_ends;
  for (const uint8_t family : {AF_INET, AF_INET6}) {
    const inet_diag_req_v2 request{family, IPPROTO_TCP, 1 << (INET_DIAG_INFO - 1), 0, ~0U};
    ask_sock_diag<inet_diag_msg, tcp_info>(request, INET_DIAG_INFO, [&](const auto& answer, const tcp_info& info) {
      if (answer.idiag_inode == 0) return;
      const Socket& socket = sockets[answer.idiag_inode] = {
          .tcp = true,
          .listening = answer.idiag_state == tcp_listen,
          .connecting = answer.idiag_state == tcp_syn_sent && info.tcpi_retransmits > 0,
          .local = address_text(family, answer.id.idiag_src),
          .remote = address_text(family, answer.id.idiag_dst),
          .local_port = ntohs(answer.id.idiag_sport),
          .remote_port = ntohs(answer.id.idiag_dport),
          .unacknowledged = info.tcpi_retransmits > 1 ? answer.idiag_wqueue : 0,
          .has_bytes_to_send = answer.idiag_state != tcp_listen && answer.idiag_wqueue > 0,
          .transferred = info.tcpi_bytes_acked + info.tcpi_bytes_received};
      by_ends[{socket.local, socket.local_port, socket.remote, socket.remote_port}] = answer.idiag_inode;
    });
  }
  for (auto& [inode, socket] : sockets) {
    const auto other = by_ends.find({socket.remote, socket.remote_port, socket.local, socket.local_port});
    if (socket.tcp && other != by_ends.end()) socket.peer = other->second;
  }
  return sockets;
}

std::optional<model::Seconds> socket_time_out(model::Pid pid, int fd, bool writing) {
  const sys::Fd copy = sys::copy_descriptor(sys::open_pidfd(pid), fd);
  timeval limit{};
  socklen_t size = sizeof limit;
  if (getsockopt(copy.get(), SOL_SOCKET, writing ? SO_SNDTIMEO : SO_RCVTIMEO, &limit, &size) != 0) return std::nullopt;
  return std::chrono::seconds(limit.tv_sec) + std::chrono::microseconds(limit.tv_usec);
}

bool has_a_user_time_out(model::Pid pid, int fd) {
  const sys::Fd copy = sys::copy_descriptor(sys::open_pidfd(pid), fd);
  unsigned milliseconds = 0;
  socklen_t size = sizeof milliseconds;
  return getsockopt(copy.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, &size) == 0 && milliseconds > 0;
}

}  // namespace hangdog::probe
