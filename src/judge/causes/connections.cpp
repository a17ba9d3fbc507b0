#include <map>
#include <set>

#include "judge/causes.hpp"
#include "model/host_list.hpp"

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
  const bool of_one_node = hosts.size() == 1 && first.to != first.connection->remote;
  Diagnosis diagnosis =
      blame(there, model::Cause::network,
            of_one_node ? Observation{"node-unreachable", {{"host", hosts[0]}}}
                        : Observation{"connection-stuck", {{"from", first.from->host}, {"to", first.to}}});
  model::Finding& finding = diagnosis.finding;
  if (!hosts.empty()) finding.culprits.hosts = hosts;
  std::set<std::pair<std::string, std::string>> shown;
  for (const Link& link : links) {
    if (shown.size() == 4 || !shown.emplace(link.from->host, link.to).second) continue;
    const model::StuckConnection& connection = *link.connection;
    finding.add({"tcp-stuck",
                 {{"from", link.from->host},
                  {"local", connection.local},
                  {"to", link.to},
                  {"remote", only_if(link.to != connection.remote, connection.remote)},
                  {"connecting", connection.connecting},
                  {"unacknowledged", Bytes{connection.unacknowledged}}}});
  }
  const auto interface = first.from->interfaces.find(first.connection->local);
  const bool first_uses_torch =
      part.runtime == model::Runtime::torch || std::ranges::any_of(there, &ThreadView::rendezvous);
  if (first.connection->connecting && interface != first.from->interfaces.end()) {
    finding.add({"interface-suspected",
                 {{"interface", interface->second},
                  {"runtime", only_if(first_uses_torch, model::name_of(model::Runtime::torch))}}});
  } else {
    finding.add({"network-suspected", {{"host", hosts.size() == 1 ? hosts[0] : ""}}});
  }
  return diagnosis;
}

}  // namespace hangdog::judge
