#include "logs/event.hpp"

#include <fmt/core.h>

#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::logs {
namespace {

std::string who_in(const Event& event) {
  const std::string who = event.ranks.empty() ? "a process" : event.ranks.named();
  return event.hosts.empty() ? who : fmt::format("{} on {}", who, model::named_hosts(event.hosts));
}

std::string peer_in(const Event& event) {
  if (!event.peer.empty()) return "node " + event.peer;
  return event.peer_rank ? fmt::format("rank {}", *event.peer_rank) : "another process";
}

}  // namespace

std::string node_name(std::string_view host) {
  host = host.substr(0, 255);
  const bool address = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return model::printable(address ? host : host.substr(0, host.find('.')));
}

void replace_all(std::string& text, std::string_view mark, std::string_view by) {
  for (size_t at = 0; (at = text.find(mark, at)) != std::string::npos; at += by.size())
    text.replace(at, mark.size(), by);
}

std::string clause(const Event& event) {
  std::string text = event.what;
  replace_all(text, "{who}", who_in(event));
  replace_all(text, "{nodes}", event.hosts.empty() ? "a node" : model::named_hosts(event.hosts));
  replace_all(text, "{peer}", peer_in(event));
  replace_all(text, "{code}", event.code ? fmt::format(" with code {}", *event.code) : "");
  replace_all(
      text, "{signal}",
      event.signal ? fmt::format("{} (signal {})", model::signal_name(*event.signal), *event.signal) : "a signal");
  replace_all(text, "{detail}", event.detail);
  return text;
}

}  // namespace hangdog::logs
