// Which node's link is at fault, where messages do not arrive.
#include <fmt/core.h>

#include <set>

#include "judge/causes.hpp"
#include "judge/devices.hpp"
#include "judge/naming.hpp"
#include "model/host_list.hpp"
#include "model/text.hpp"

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

std::string describe_link(const BadLink& link) {
  const model::Port& port = *link.port;
  std::vector<std::string> seen = errors_of(port);
  if (link.trouble == LinkTrouble::down) {
    seen.insert(seen.begin(), fmt::format("its state is {}, {}", port.state,
                                          port.was_up ? "and it was up when hangdog began to watch"
                                                      : "while the same port is up on the other nodes"));
  }
  return fmt::format("{} on {}: {}.", port.name, link.node->host, model::join(seen, "; "));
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
  if (hosts.empty()) return;
  finding.facts.push_back(fmt::format("An error counter on {} was full already, so new errors there would not show.",
                                      model::named_hosts(hosts)));
}

bool waits_for_messages(const PartView& part) {
  if (part.waiting_in_mpi.empty() || !part.roots.empty() || !part.unseen.empty()) return false;
  const auto& finding = part.mpi.finding;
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
  return blame({}, model::Cause::network, "");
}

void add_fabric(const PartView& part, Diagnosis& diagnosis) {
  constexpr size_t most_links_told = 4;
  const std::vector<BadLink> links = bad_links(part);
  model::Finding& finding = diagnosis.finding;
  std::vector<std::string> facts;
  std::vector<std::string> devices;
  std::set<std::string> hosts;
  for (const BadLink& link : links) {
    if (facts.size() < most_links_told) facts.push_back(describe_link(link));
    if (link.trouble != links[0].trouble) continue;
    hosts.insert(link.node->host);
    devices.push_back(fmt::format("{} on {}", link.port->name, link.node->host));
  }
  finding.facts.insert(finding.facts.begin(), facts.begin(), facts.end());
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
  const std::string named = model::named_hosts(finding.culprits.hosts);
  if (down) {
    finding.summary = fmt::format("The network link of {} is down, and the ranks wait for messages.", named);
  } else {
    finding.summary += fmt::format(" The link of {} has {} while hangdog watched.", named,
                                   links[0].trouble == LinkTrouble::was_down ? "been down" : "had errors");
  }
  finding.advice = {fmt::format(
      "This is {}a fault of the network, not of your program. Run again without {} (sbatch --exclude={}), and tell "
      "the administrators.",
      down ? "" : "likely ", named, model::shell_quoted(model::compress_hosts(finding.culprits.hosts)))};
}

}  // namespace hangdog::judge
