#include "supervisor/state/agents.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace hangdog::supervisor {
namespace {

using model::Absence;
using model::Seconds;

// An agent that hears nothing for several times this long takes itself to be abandoned.
constexpr Seconds ping_every{8};
// With one node dead, srun kills the agents on the others after 12 to 20 s. By then they must have been started anew.
constexpr Seconds longest_first_launch{15};
// No network is in the way of the agent on this node, but a loaded machine may be.
constexpr Seconds local_agent_stuck_after{30};
constexpr int most_local_starts = 10;
// When many nodes fall silent together, the fault is not in each of them.
constexpr int most_inquiries = 16;

// Slurm wakes a waiting srun as soon as a step ends.
constexpr Seconds time_for_a_step_to_start{6};
// Each time costs the job some seconds.
constexpr int most_ways_given = 3;
// Not for good, since the steps may only have been waiting for one another.
constexpr Seconds time_to_stay_away{300};

}  // namespace

Agents::Agents(Layout layout, AgentTiming timing) : layout_(std::move(layout)), timing_(timing) {
  nodes_[layout_.own_host];
  for (const auto& host : other_hosts()) nodes_[host].absence = layout_.has_link ? Absence::silent : Absence::unwatched;
}

std::vector<std::string> Agents::other_hosts() const {
  std::vector<std::string> hosts = layout_.hosts;
  std::erase(hosts, layout_.own_host);
  return hosts;
}

void Agents::start(Actions& actions) {
  actions.emplace_back(StartLocalAgent{});
  ++local_starts_;
  if (layout_.has_link) start_agents(other_hosts(), actions);
}

void Agents::start_agents(const std::vector<std::string>& hosts, Actions& actions) {
  std::map<size_t, std::vector<std::string>> by_group;
  for (const auto& host : hosts) {
    const auto group = layout_.groups.find(host);
    by_group[!layout_.launches_many          ? by_group.size()
             : group == layout_.groups.end() ? 0
                                             : group->second]
        .push_back(host);
  }
  for (auto& entry : by_group)
    actions.emplace_back(StartAgents{launches_.emplace_back(++helpers_), std::move(entry.second)});
}

void Agents::watch(const link::Watch& watch, Actions& actions) {
  watch_ = watch;
  for (const auto& entry : nodes_) send_watch(entry.first, actions);
}

// In a large job, agents pulse seldom and all at once. The gaps would pass for stillness and bring on look after look,
// but for this node's pulses.
void Agents::send_watch(const std::string& host, Actions& actions) const {
  if (!watch_) return;
  link::Watch watch = *watch_;
  if (host == layout_.own_host) watch.interval = std::min(watch.interval, usual_pulse_interval);
  send(host, std::move(watch), actions);
}

void Agents::send(const std::string& host, link::Message message, Actions& actions) const {
  const link::Peer& peer = nodes_.at(host).peer;
  if (host == layout_.own_host || !peer.empty()) actions.emplace_back(Send{{peer}, std::move(message)});
}

void Agents::broadcast(link::Message message, Actions& actions) const {
  std::vector<link::Peer> peers;
  for (const auto& [host, node] : nodes_) {
    if (host == layout_.own_host || !node.peer.empty()) peers.push_back(node.peer);
  }
  actions.emplace_back(Send{std::move(peers), std::move(message)});
}

// Nothing if the message is to be passed over.
std::optional<std::string> Agents::host_of(const Received& received, Actions& actions) {
  if (received.peer.empty()) return layout_.own_host;
  if (way_ == Way::given || way_ == Way::given_for_long) return std::nullopt;
  const auto* hello = std::get_if<link::Hello>(&received.message);
  if (const auto known = hosts_by_peer_.find(received.peer); known != hosts_by_peer_.end())
    return hello == nullptr ? std::optional(known->second) : std::nullopt;
  if (hello == nullptr) {
    actions.emplace_back(Send{{received.peer}, link::Hello{}});
    return std::nullopt;
  }
  if (!nodes_.contains(hello->host) || hello->host == layout_.own_host || hello->version != HANGDOG_VERSION)
    return std::nullopt;
  Node& node = nodes_.at(hello->host);
  // An agent dials each of our addresses, and one connection is enough. Any other agent of that node gives way.
  if (hello->instance == node.instance && node.answers && node.silence < timing_.silent_after / 2) return std::nullopt;
  if (hello->instance != node.instance) send(hello->host, link::Goodbye{}, actions);
  hosts_by_peer_.erase(node.peer);
  hosts_by_peer_[node.peer = received.peer] = hello->host;
  node.instance = hello->instance;
  return hello->host;
}

void Agents::note_answer(const std::string& host, Actions& actions) {
  Node& node = nodes_.at(host);
  if (!node.answers && node.absence == Absence::lost)
    actions.emplace_back(Say{fmt::format("node {} answers again", host)});
  drop_inquiry(node, actions);
  node.had_agent = node.answers = true;
  node.silence = node.next_inquiry = {};
  node.absence = Absence::silent;
}

std::optional<std::string> Agents::hear(Event& event, Actions& actions) {
  local_agent_gone_ |= std::holds_alternative<LocalAgentGone>(event);
  if (const auto* exited = std::get_if<HelperExited>(&event)) statuses_[exited->id] = exited->status;
  auto* received = std::get_if<Received>(&event);
  auto host = received == nullptr ? std::nullopt : host_of(*received, actions);
  if (!host) return std::nullopt;
  note_answer(*host, actions);
  if (std::holds_alternative<link::Hello>(received->message)) {
    since_hello_ = {};
    send_watch(*host, actions);
  }
  if (const auto* pulse = std::get_if<model::Pulse>(&received->message); pulse != nullptr && *host == layout_.own_host)
    mind_waiting_step(pulse->step_waits, actions);
  auto* roster = std::get_if<link::Roster>(&received->message);
  if (roster == nullptr) return host;
  nodes_.at(*host).roster = std::move(*roster);
  return std::nullopt;
}

std::optional<int> Agents::status_of(HelperId helper) const {
  const auto found = statuses_.find(helper);
  return found == statuses_.end() ? std::nullopt : std::optional(found->second);
}

// With one node dead, srun starts the agents on the others, only to kill them some seconds later.
void Agents::settle_first_launch(Actions& actions) {
  if (since_hello_ <= std::min(timing_.inquiry * 0.7, longest_first_launch) &&
      std::ranges::none_of(launches_, [this](HelperId launch) { return status_of(launch).has_value(); }))
    return;
  first_launch_settled_ = true;
  auto hosts = other_hosts();
  if (layout_.launches_many && std::erase_if(hosts, [this](const auto& host) { return !answers(host); }) > 0)
    start_agents(hosts, actions);
}

void Agents::begin_inquiry(const std::string& host, Node& node, Actions& actions) {
  const bool overdue = node.had_agent || first_launch_settled_;
  if (!overdue || node.silence < node.next_inquiry || inquiries_ >= most_inquiries) return;
  if (node.had_agent && node.next_inquiry == Seconds(0))
    actions.emplace_back(Say{fmt::format("warning: the agent on {} is silent; starting another", host)});
  start_agents({host}, actions);
  Inquiry& inquiry = node.inquiry.emplace(Inquiry{node.silence + timing_.inquiry, ++helpers_});
  ++inquiries_;
  actions.emplace_back(TryNode{inquiry.there, host});
  // ssh from a node to itself is often not set up.
  const auto live = std::ranges::find_if(layout_.hosts, [this](const std::string& other) {
    return answers(other) && (other != layout_.own_host || layout_.has_scheduler);
  });
  if (live != layout_.hosts.end()) actions.emplace_back(TryNode{inquiry.control = ++helpers_, *live});
}

// A node is lost only if it is the node that fails, and not the launcher.
void Agents::conclude_inquiry(const std::string& host, Node& node, const Inquiry& inquiry, Actions& actions) {
  const auto there = status_of(inquiry.there);
  // With no node left for a control, a scheduler may have suspended the whole job.
  const bool launcher_works =
      inquiry.control != 0 ? status_of(inquiry.control) == 0 : node.had_agent && !layout_.has_scheduler;
  // A node that refuses us at once, and has never had an agent, may just not admit us.
  const bool is_lost = launcher_works && there != 0 && (node.had_agent || !there);
  drop_inquiry(node, actions);
  node.next_inquiry = node.silence * 2;
  if (is_lost && node.absence != Absence::lost)
    actions.emplace_back(Say{fmt::format("warning: node {} does not answer", host)});
  if (!is_lost && !std::exchange(told_of_unwatched_, true)) actions.emplace_back(TellOfUnwatched{host});
  node.absence = is_lost ? Absence::lost : Absence::unwatched;
}

void Agents::drop_inquiry(Node& node, Actions& actions) {
  if (!node.inquiry) return;
  for (const HelperId trial : {node.inquiry->there, node.inquiry->control}) {
    if (trial != 0) actions.emplace_back(DropHelper{trial});
    statuses_.erase(trial);
  }
  node.inquiry.reset();
  --inquiries_;
}

void Agents::expect_silence(Seconds length) { excused_for_ = std::max(excused_for_, length); }

// Whether it is our step that the job's waits for can only be found out by trying.
void Agents::mind_waiting_step(bool waits, Actions& actions) {
  if (way_ == Way::held && waits && layout_.launches_many && !launches_.empty()) return give_way(actions);
  if (way_ == Way::given_in_vain && !waits) way_ = Way::held;
  if (way_ != Way::given || waits) return;
  if (++ways_given_ < most_ways_given) return come_back(actions);
  way_ = Way::given_for_long;
  excused_for_ = time_to_stay_away;
  if (ways_given_ > most_ways_given) return;
  actions.emplace_back(
      Say{fmt::format("the job's steps keep waiting, perhaps for the one that hangdog's agents run in. Whenever they "
                      "do, only this node is watched for {}, and nothing is ended meanwhile",
                      model::spoken(time_to_stay_away))});
}

void Agents::give_way(Actions& actions) {
  way_ = Way::given;
  excused_for_ = time_for_a_step_to_start;
  for (const std::string& host : other_hosts()) {
    send(host, link::Goodbye{}, actions);
    Node& node = nodes_.at(host);
    drop_inquiry(node, actions);
    node = {.in_use = node.in_use,
            .absence = node.absence == Absence::lost ? Absence::lost : Absence::unwatched,
            .roster = node.roster};
  }
  hosts_by_peer_.clear();
  for (const HelperId launch : std::exchange(launches_, {})) actions.emplace_back(WithdrawAgents{launch});
}

void Agents::come_back(Actions& actions) {
  way_ = Way::held;
  excused_for_ = since_hello_ = {};
  first_launch_settled_ = false;
  start_agents(other_hosts(), actions);
}

void Agents::tend_own_node(Node& node, Actions& actions) {
  if (!local_agent_gone_ && node.silence <= local_agent_stuck_after) return;
  node.answers = false;
  node.absence = Absence::unwatched;
  if (local_starts_ > most_local_starts) return;
  node.silence = {};
  if (++local_starts_ > most_local_starts) {
    actions.emplace_back(Say{"the agent keeps ending, so the job now runs unwatched"});
    return;
  }
  local_agent_gone_ = false;
  actions.emplace_back(Say{"warning: the agent on this node has ended; starting another"});
  actions.emplace_back(StartLocalAgent{});
}

void Agents::advance(Seconds passed, Actions& actions) {
  // Going through thousands of nodes many times a second would cost more than their pulses do.
  constexpr Seconds pause_for_each_node{50e-6};
  constexpr Seconds longest_pause{0.5};
  if ((untended_ += passed) < std::min(pause_for_each_node * nodes_.size(), longest_pause)) return;
  const Seconds elapsed = std::exchange(untended_, {});
  if ((since_ping_ += elapsed) > ping_every) {
    since_ping_ = {};
    broadcast(link::Ping{}, actions);
    actions.emplace_back(ForgetSharedValues{});
  }
  since_hello_ += elapsed;
  excused_for_ -= std::min(excused_for_, elapsed);
  if (way_ == Way::given && excused_for_ == Seconds(0)) {
    come_back(actions);
    way_ = Way::given_in_vain;
  }
  if (way_ == Way::given_for_long && excused_for_ == Seconds(0)) come_back(actions);
  const bool may_launch = layout_.has_link && excused_for_ == Seconds(0);
  if (may_launch && !first_launch_settled_) settle_first_launch(actions);
  for (auto& [host, node] : nodes_) {
    // Until it is told what to watch, an agent has nothing to say.
    if (watch_ || !node.answers) node.silence += elapsed;
    if (node.silence > timing_.silent_after) node.answers = false;
    if (host == layout_.own_host) {
      tend_own_node(node, actions);
    } else if (!may_launch) {
      drop_inquiry(node, actions);
      if (!node.answers && node.absence == Absence::silent) node.absence = Absence::unwatched;
    } else if (node.inquiry) {
      if (node.silence >= node.inquiry->ends) conclude_inquiry(host, node, *node.inquiry, actions);
    } else if (!node.answers) {
      begin_inquiry(host, node, actions);
    }
  }
}

void Agents::use_only(const std::vector<std::string>& hosts) {
  const std::set<std::string> used(hosts.begin(), hosts.end());
  for (auto& [host, node] : nodes_) node.in_use = used.contains(host) || host == layout_.own_host;
}

std::vector<std::string> Agents::answering() const {
  std::vector<std::string> hosts;
  for (const auto& [host, node] : nodes_) {
    if (node.answers) hosts.push_back(host);
  }
  return hosts;
}

bool Agents::all_answer() const {
  return std::ranges::all_of(nodes_, [](const auto& entry) { return entry.second.answers || !entry.second.in_use; });
}

bool Agents::is_inquiring() const {
  return std::ranges::any_of(nodes_, [](const auto& entry) {
    return entry.second.in_use && !entry.second.answers && entry.second.absence == Absence::silent;
  });
}

std::vector<model::AbsentNode> Agents::absent(bool with_unused) const {
  std::vector<model::AbsentNode> nodes;
  for (const auto& [host, node] : nodes_) {
    // This node is there, whatever its agent does.
    if (!node.answers && (node.in_use || with_unused))
      nodes.push_back(
          {host, host == layout_.own_host ? Absence::unwatched : node.absence, node.silence, node.roster.ranks});
  }
  return nodes;
}

}  // namespace hangdog::supervisor
