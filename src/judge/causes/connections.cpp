#include <fmt/core.h>

#include <map>
#include <set>

#include "judge/causes.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

namespace hangdog::judge {
namespace {

struct Link {
  const model::Node* from;
  const model::StuckConnection* connection;
  std::string to;  // a host of the job, or else the address
};

std::vector<Link> stuck_links(const PartView& part) {
  std::map<std::string, std::set<std::string>> owners;
  std::vector<Link> links;
  for (const model::Node& node : part.evidence.nodes) {
    for (const auto& connection : node.connections) {
      if (!part.graph.threads_of(node, connection.pid).empty())
        links.push_back({&node, &connection, connection.remote});
    }
  }
  if (links.empty()) return links;
  for (const model::Node& node : part.evidence.nodes) {
    for (const auto& interface : node.interfaces) owners[interface.first].insert(node.host);
  }
  for (Link& link : links) {
    if (owners[link.to].size() == 1) link.to = *owners[link.to].begin();
  }
  return links;
}

// The hosts that every one of the connections touches.
std::vector<std::string> common_hosts(const PartView& part, const std::vector<Link>& links) {
  std::vector<std::string> hosts;
  for (const model::Node& node : part.evidence.nodes) {
    if (std::all_of(links.begin(), links.end(),
                    [&](const Link& link) { return link.from == &node || link.to == node.host; })) {
      hosts.push_back(node.host);
    }
  }
  return hosts;
}

}  // namespace

std::optional<Diagnosis> stuck_connections(const PartView& part) {
  if (!part.is_world() ||
      std::any_of(part.roots.begin(), part.roots.end(), [](const ThreadView* root) { return root->runs(); })) {
    return std::nullopt;
  }
  const std::vector<Link> links = stuck_links(part);
  if (links.empty()) return std::nullopt;
  const std::vector<std::string> hosts = common_hosts(part, links);
  const Link& first = links[0];
  Threads there = PartView::select(part.threads, [&](const ThreadView& thread) {
    return thread.is_main() &&
           (hosts.size() == 1 ? thread.node->host == hosts[0]
                              : thread.node == first.from && thread.process->pid == first.connection->pid);
  });
  Diagnosis diagnosis =
      blame(there, model::Cause::network,
            hosts.size() == 1 && first.to != first.connection->remote
                ? fmt::format("Messages to and from node {} do not get through.", hosts[0])
                : fmt::format("Messages from {} to {} do not get through.", first.from->host, first.to));
  model::Finding& finding = diagnosis.finding;
  if (!hosts.empty()) finding.culprits.hosts = hosts;
  std::set<std::pair<std::string, std::string>> shown;
  for (const Link& link : links) {
    if (shown.size() == 4 || !shown.emplace(link.from->host, link.to).second) continue;
    const model::StuckConnection& connection = *link.connection;
    finding.facts.push_back(fmt::format("TCP from {} ({}) to {}{}: {}.", link.from->host, connection.local, link.to,
                                        link.to == connection.remote ? "" : " (" + connection.remote + ")",
                                        connection.connecting
                                            ? "still connecting"
                                            : model::spoken_bytes(connection.unacknowledged) + " not acknowledged"));
  }
  const auto interface = first.from->interfaces.find(first.connection->local);
  if (first.connection->connecting && interface != first.from->interfaces.end()) {
    finding.advice.push_back(fmt::format(
        "MPI uses the interface {0}, which may not reach the other nodes. Leave it out: with Open MPI, set "
        "OMPI_MCA_btl_tcp_if_exclude=lo,{0}; with others, name the right one in UCX_NET_DEVICES or FI_TCP_IFACE.",
        interface->second));
  } else {
    finding.advice.push_back(
        hosts.size() == 1
            ? fmt::format("Run again without that node (sbatch --exclude={}), and tell the administrators.", hosts[0])
            : "This is a fault of the network, not of your program. Tell the administrators.");
  }
  return diagnosis;
}

}  // namespace hangdog::judge
