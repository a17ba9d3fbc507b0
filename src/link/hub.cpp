#include "link/hub.hpp"

#include <zmq_addon.hpp>

#include "link/invitation.hpp"
#include "model/wire.hpp"

namespace hangdog::link {
namespace {

constexpr size_t key_bytes = 32;
constexpr size_t key_letters = 40;

std::pair<std::string, std::string> make_key_pair() {
  char public_key[key_letters + 1];
  char secret_key[key_letters + 1];
  if (zmq_curve_keypair(public_key, secret_key) != 0) throw std::runtime_error("this ZeroMQ was built without CURVE");
  return {public_key, secret_key};
}

}  // namespace

struct Hub::Sockets {
  zmq::context_t context;
  zmq::socket_t gate{context, zmq::socket_type::rep};
  zmq::socket_t router{context, zmq::socket_type::router};
  std::string admitted_key = std::string(key_bytes, '\0');
  std::string invitation;
  model::wire::Pool values;

  // CURVE proves that a client has the secret of the key that it shows. Which keys get in is up to us (RFC 27, ZAP).
  void answer_gate() {
    std::vector<zmq::message_t> request;
    while (zmq::recv_multipart(gate, std::back_inserter(request), zmq::recv_flags::dontwait)) {
      const bool admitted =
          request.size() == 7 && request[5].to_string_view() == "CURVE" && request[6].to_string_view() == admitted_key;
      const std::array<zmq::const_buffer, 6> reply = {zmq::str_buffer("1.0"),
                                                      zmq::const_buffer(request[1].data(), request[1].size()),
                                                      admitted ? zmq::str_buffer("200") : zmq::str_buffer("400")};
      zmq::send_multipart(gate, reply);
      request.clear();
    }
  }
};

Hub::Hub(const std::vector<std::string>& addresses) try : sockets_(std::make_unique<Sockets>()) {
  const auto [server_key, server_secret] = make_key_pair();
  Invitation invitation{server_key};
  std::tie(invitation.public_key, invitation.secret_key) = make_key_pair();
  zmq_z85_decode(reinterpret_cast<uint8_t*>(sockets_->admitted_key.data()), invitation.public_key.c_str());

  sockets_->gate.set(zmq::sockopt::linger, 0);
  sockets_->gate.bind("inproc://zeromq.zap.01");
  zmq::socket_t& router = sockets_->router;
  router.set(zmq::sockopt::curve_server, true);
  router.set(zmq::sockopt::curve_secretkey, server_secret);
  router.set(zmq::sockopt::zap_domain, "hangdog");
  router.set(zmq::sockopt::maxmsgsize, int64_t{largest_message});
  router.set(zmq::sockopt::backlog, 4096);
  router.set(zmq::sockopt::linger, 100);
  for (const auto& address : addresses) {
    const bool version6 = address.find(':') != std::string::npos;
    router.set(zmq::sockopt::ipv6, version6);
    const std::string endpoint = version6 ? "tcp://[" + address + "]:*" : "tcp://" + address + ":*";
    if (zmq_bind(router.handle(), endpoint.c_str()) != 0) continue;
    invitation.endpoints.push_back(router.get(zmq::sockopt::last_endpoint));
  }
  if (invitation.endpoints.empty()) throw std::runtime_error("this node has no network address to listen on");
  sockets_->invitation = invitation.text();
} catch (const zmq::error_t& error) {
  throw std::runtime_error(error.what());
}

Hub::~Hub() = default;

const std::string& Hub::invitation() const { return sockets_->invitation; }

void Hub::send(const Peer& peer, std::string_view encoded) {
  zmq::send_multipart(sockets_->router, std::array{zmq::buffer(peer), zmq::buffer(encoded)}, zmq::send_flags::dontwait);
}

std::optional<std::pair<Peer, Message>> Hub::receive() {
  std::vector<zmq::message_t> frames;
  while (zmq::recv_multipart(sockets_->router, std::back_inserter(frames), zmq::recv_flags::dontwait)) {
    if (frames.size() == 2) {
      if (auto message = decode(frames[1].to_string_view(), &sockets_->values))
        return {{frames[0].to_string(), std::move(*message)}};
    }
    frames.clear();
  }
  sockets_->answer_gate();
  return std::nullopt;
}

void Hub::forget_values() { sockets_->values = {}; }

std::vector<pollfd> Hub::descriptors() const {
  return {{sockets_->router.get(zmq::sockopt::fd), POLLIN, 0}, {sockets_->gate.get(zmq::sockopt::fd), POLLIN, 0}};
}

}  // namespace hangdog::link
