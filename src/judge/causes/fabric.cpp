// Which node's link is at fault, where messages do not arrive.
#include <set>

#include "judge/causes.hpp"
#include "judge/devices.hpp"

namespace hangdog::judge {
namespace {

// The worst first.
enum class LinkTrouble { down, was_down, errors };

struct BadLink {
  const model::Node* node;
  const model::Port* port;
  LinkTrouble trouble;
};

// On the nodes of this world, the worst first.
std::vector<BadLink> bad_links(const PartView& part) {
  std::set<const model::Node*> nodes;
  for (const ThreadView* lead : part.leads) {
    if (lead != nullptr) nodes.insert(lead->node);
  }
  std::vector<BadLink> links;
  if (nodes.size() < 2) return links;
  PortCensus census;
  for (const model::Node* node : nodes) census.add(node->hardware);
  for (const model::Node* node : nodes) {
    for (const model::Port& port : node->hardware.ports) {
      // Under `run`, a port that was down from the start is one that the job did without.
      const bool down = port.was_up ? port.up == false : part.evidence.rules.brief_watch && census.is_down_alone(port);
      if (down || went_down(port) || !errors_of(port).empty())
        links.push_back({node, &port,
                         down              ? LinkTrouble::down
                         : went_down(port) ? LinkTrouble::was_down
                                           : LinkTrouble::errors});
    }
  }
  std::stable_sort(links.begin(), links.end(), [](const auto& a, const auto& b) { return a.trouble < b.trouble; });
  return links;
}

Observation describe_link(const BadLink& link) {
  const model::Port& port = *link.port;
  model::Observations seen = errors_of(port);
  if (link.trouble == LinkTrouble::down)
    seen.insert(seen.begin(), {"port-state", {{"state", port.state}, {"was_up", port.was_up}}});
  return {"bad-port", {{"port", port.name}, {"host", link.node->host}, {"seen", std::move(seen)}}};
}

void note_full_counters(const PartView& part, model::Finding& finding) {
  std::vector<std::string> hosts;
  for (const model::Node& node : part.evidence.nodes) {
    for (const model::Port& port : node.hardware.ports) {
      if (std::any_of(port.counters.begin(), port.counters.end(),
                      [](const auto& counter) { return counter.saturated && !counter.rise; })) {
        hosts.push_back(node.host);
      }
    }
  }
  if (!hosts.empty()) finding.add({"error-counter-full", {{"hosts", Hosts{hosts}}}});
}

bool waits_for_messages(const PartView& part) {
  if (part.waiting_ranks.empty() || !part.roots.empty() || !part.unseen.empty()) return false;
  const auto& finding = part.domain.finding;
  // Without the recorder, a mismatch is only a guess.
  const bool recorded = std::any_of(part.leads.begin(), part.leads.end(),
                                    [](const ThreadView* lead) { return lead != nullptr && lead->process->mpi; });
  return !finding || (finding->cause != model::Cause::rank_exited &&
                      (finding->cause != model::Cause::collective_mismatch || !recorded));
}

}  // namespace

std::optional<Diagnosis> link_down(const PartView& part) {
  if (!waits_for_messages(part)) return std::nullopt;
  const std::vector<BadLink> links = bad_links(part);
  if (std::none_of(links.begin(), links.end(), [](const BadLink& link) {
        return link.trouble == LinkTrouble::down && link.port->kind != model::PortKind::ethernet;
      })) {
    return std::nullopt;
  }
  // add_fabric() says which.
  return blame({}, model::Cause::network, {});
}

void add_fabric(const PartView& part, Diagnosis& diagnosis) {
  constexpr size_t most_links_told = 4;
  const std::vector<BadLink> links = bad_links(part);
  model::Finding& finding = diagnosis.finding;
  model::Observations told;
  std::vector<std::string> devices;
  std::set<std::string> hosts;
  for (const BadLink& link : links) {
    if (told.size() < most_links_told) told.push_back(describe_link(link));
    if (link.trouble != links[0].trouble) continue;
    hosts.insert(link.node->host);
    devices.push_back(model::device_name(*link.port, link.node->host));
  }
  finding.observations.insert(finding.observations.begin() + 1, told.begin(), told.end());
  note_full_counters(part, finding);
  if (links.empty()) return;
  const bool down = links[0].trouble == LinkTrouble::down;
  // Most links gather a few errors over days, so those point only at a node that is involved and has them alone.
  const auto& involved = finding.culprits.hosts;
  if (!down && (hosts.size() > 1 || std::find(involved.begin(), involved.end(), *hosts.begin()) == involved.end()))
    return;

  diagnosis.blamed = PartView::select(part.threads, [&](const ThreadView& thread) {
    return thread.is_main() && thread.rank() >= 0 && hosts.contains(thread.node->host);
  });
  finding.culprits = culprits_of(diagnosis.blamed);
  finding.culprits.devices = std::move(devices);
  const Hosts named{finding.culprits.hosts};
  if (down) {
    finding.observations[0] = {"link-down", {{"hosts", named}}};
  } else {
    finding.add({"link-troubled", {{"hosts", named}, {"was_down", links[0].trouble == LinkTrouble::was_down}}});
  }
  finding.add({"link-at-fault", {{"hosts", named}, {"certain", down}}});
}

}  // namespace hangdog::judge
