#include "supervisor/fleet.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "model/host_list.hpp"
#include "scheduler/remote.hpp"
#include "supervisor/console.hpp"
#include "sys/file.hpp"
#include "sys/file_limit.hpp"
#include "sys/network.hpp"

namespace hangdog::supervisor {
namespace {

using model::Absence;
using model::Seconds;

constexpr Seconds ping_every{8};
constexpr int most_local_starts = 10;
// When many nodes fall silent together, the fault is not in each of them.
constexpr int most_inquiries = 16;

std::vector<std::string> addresses_to_listen_on() {
  std::vector<std::string> addresses;
  for (const auto& interface : sys::network_interfaces()) {
    if (!interface.loopback) addresses.push_back(interface.address);
  }
  if (addresses.empty()) addresses.emplace_back("127.0.0.1");
  return addresses;
}

// Each node takes a connection for each of our addresses at first, and perhaps a launcher's pipe. With none to spare,
// we could not even start the job.
void require_descriptors(const scheduler::Allocation& allocation, size_t addresses, uint64_t limit) {
  constexpr size_t for_all_else = 128;
  const size_t nodes = allocation.hosts.size();
  const size_t needed = nodes * (addresses + (scheduler::passes_input(allocation) ? 1 : 0)) + for_all_else;
  if (needed <= limit) return;
  throw std::runtime_error(
      fmt::format("{} nodes take {} open files, but the hard limit here, `ulimit -Hn`, is {}", nodes, needed, limit));
}

}  // namespace

Fleet::Fleet(scheduler::Allocation allocation, Timing timing, sys::Children& children)
    : allocation_(std::move(allocation)), timing_(timing), children_(children) {
  const uint64_t file_limit = sys::allow_many_files();
  posts_[allocation_.own_host];
  start_local_agent();
  const auto others = allocation_.other_hosts();
  if (others.empty()) return;
  for (const auto& host : others) posts_[host];
  try {
    const std::vector<std::string> addresses = addresses_to_listen_on();
    require_descriptors(allocation_, addresses.size(), file_limit);
    hub_ = std::make_unique<link::Hub>(addresses);
    launches_ = std::make_unique<Launches>(allocation_, hub_->invitation(), children_);
    launches_->start_agents(others);
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot watch the other nodes ({}), so this job will not be ended", error.what()));
    launches_.reset();
    for (const auto& host : others) posts_[host].absence = Absence::unwatched;
  }
}

Fleet::~Fleet() {
  broadcast(link::Goodbye{});
  if (!children_.status(local_pid_)) kill(local_pid_, SIGKILL);
  children_.await(local_pid_, Seconds(0.2));
  launches_.reset();
}

void Fleet::start_local_agent() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) sys::fail("cannot make a socket");
  const sys::Fd theirs(ends[1]);
  local_ = link::local_line(sys::Fd(ends[0]));
  sys::Launch launch{{sys::own_executable(), "agent", "--local", "--host", allocation_.own_host},
                     sys::own_environment()};
  launch.environment->emplace("HANGDOG_HELPER", "1");
  launch.input = theirs.get();
  children_.dismiss(local_pid_, SIGKILL);
  children_.expect(local_pid_ = sys::start(launch).pid);
  ++local_starts_;
}

void Fleet::watch(const link::Watch& watch) {
  watch_ = watch;
  for (const auto& [host, post] : posts_) {
    if (host == allocation_.own_host || !post.peer.empty()) send_watch(host);
  }
}

// In a large job, agents pulse seldom and all at once. The gaps would pass for stillness and bring on look after look,
// but for this node's pulses.
void Fleet::send_watch(const std::string& host) {
  link::Watch watch = *watch_;
  if (host == allocation_.own_host) watch.interval = std::min(watch.interval, usual_pulse_interval);
  send(host, watch);
}

void Fleet::send(const std::string& host, const link::Message& message) {
  if (host == allocation_.own_host) return local_->send(message);
  hub_->send(posts_.at(host).peer, link::encode(message));
}

std::vector<std::string> Fleet::broadcast(const link::Message& message) {
  const std::string encoded = link::encode(message);
  for (const auto& [host, post] : posts_) {
    if (host == allocation_.own_host) local_->send(message);
    if (!post.peer.empty()) hub_->send(post.peer, encoded);
  }
  return answering();
}

std::vector<std::string> Fleet::answering() const {
  std::vector<std::string> hosts;
  for (const auto& [host, post] : posts_) {
    if (post.answers) hosts.push_back(host);
  }
  return hosts;
}

void Fleet::hear(const std::string& host, link::Message message, const Listener& listener) {
  Post& post = posts_.at(host);
  if (!post.answers && post.absence == Absence::lost) say(fmt::format("node {} answers again", host));
  if (!post.answers && launches_) launches_->drop_inquiry(host);
  post.had_agent = post.answers = true;
  post.silence = post.next_inquiry = {};
  post.absence = Absence::silent;
  if (std::exchange(post.inquiry_ends, {})) --inquiries_;
  if (std::holds_alternative<link::Hello>(message)) {
    since_hello_ = {};
    if (watch_) send_watch(host);
  }
  if (auto* roster = std::get_if<link::Roster>(&message)) {
    post.roster = std::move(*roster);
  } else {
    listener(host, std::move(message));
  }
}

void Fleet::hear_remote(const link::Peer& peer, link::Message message, const Listener& listener) {
  const auto known = hosts_by_peer_.find(peer);
  const auto* hello = std::get_if<link::Hello>(&message);
  if (known != hosts_by_peer_.end()) {
    if (hello == nullptr) hear(known->second, std::move(message), listener);
    return;
  }
  if (hello == nullptr) return hub_->send(peer, link::encode(link::Hello{}));
  const auto post = posts_.find(hello->host);
  if (post == posts_.end() || hello->host == allocation_.own_host || hello->version != HANGDOG_VERSION) return;
  // An agent dials each of our addresses, and one connection is enough. Any other agent of that node gives way.
  if (hello->instance == post->second.instance && post->second.answers &&
      post->second.silence < timing_.silent_after / 2)
    return;
  if (hello->instance != post->second.instance && !post->second.peer.empty()) send(post->first, link::Goodbye{});
  hosts_by_peer_.erase(post->second.peer);
  hosts_by_peer_[post->second.peer = peer] = post->first;
  post->second.instance = hello->instance;
  hear(post->first, std::move(message), listener);
}

void Fleet::receive(const Listener& listener) {
  while (auto message = local_->receive()) hear(allocation_.own_host, std::move(*message), listener);
  if (!hub_) return;
  while (auto message = hub_->receive()) hear_remote(message->first, std::move(message->second), listener);
}

std::vector<pollfd> Fleet::descriptors() const {
  std::vector<pollfd> all = hub_ ? hub_->descriptors() : std::vector<pollfd>();
  all.push_back({local_->fd(), local_->poll_events(), 0});
  return all;
}

std::optional<std::string> Fleet::live_host() const {
  for (const auto& host : allocation_.hosts) {
    // ssh from a node to itself is often not set up.
    if (answers(host) && (host != allocation_.own_host || allocation_.kind != scheduler::Kind::ssh)) return host;
  }
  return std::nullopt;
}

// With one node dead, srun starts the agents on the others, only to kill them some seconds later.
void Fleet::relaunch_beside_a_dead_node() {
  first_launch_settled_ = true;
  auto hosts = allocation_.other_hosts();
  if (scheduler::launches_many(allocation_) &&
      std::erase_if(hosts, [this](const auto& host) { return !answers(host); }) > 0) {
    launches_->start_agents(hosts);
  }
}

void Fleet::tend(const std::string& host, Post& post) {
  if (post.inquiry_ends) {
    const auto absence = launches_->conclude_inquiry(host, post.silence >= *post.inquiry_ends, post.had_agent);
    if (!absence) return;
    post.inquiry_ends.reset();
    --inquiries_;
    post.next_inquiry = post.silence * 2;
    if (*absence == Absence::lost && post.absence != Absence::lost)
      say(fmt::format("warning: node {} does not answer", host));
    if (*absence == Absence::unwatched && !std::exchange(told_of_unwatched_, true)) {
      const std::string complaint = launches_->complaint();
      say(fmt::format(
          "cannot start an agent on {}{}. Watching what can be seen; the job will not be ended on a partial view.",
          host, complaint.empty() ? "" : " (" + complaint + ")"));
    }
    post.absence = *absence;
    return;
  }
  const bool overdue = post.had_agent || first_launch_settled_;
  if (!overdue || post.silence < post.next_inquiry || inquiries_ >= most_inquiries) return;
  if (post.had_agent && post.next_inquiry == Seconds(0))
    say(fmt::format("warning: the agent on {} is silent; starting another", host));
  launches_->start_agents({host});
  launches_->begin_inquiry(host, live_host());
  post.inquiry_ends = post.silence + timing_.inquiry;
  ++inquiries_;
}

void Fleet::advance(Seconds passed) {
  // Going through thousands of posts many times a second would cost more than their pulses do.
  constexpr Seconds pause_for_each_post{50e-6};
  if ((untended_ += passed) < std::min(pause_for_each_post * posts_.size(), Seconds(0.5))) return;
  const Seconds elapsed = std::exchange(untended_, {});
  if ((since_ping_ += elapsed) > ping_every) {
    since_ping_ = {};
    broadcast(link::Ping{});
    if (hub_) hub_->forget_values();
  }
  since_hello_ += elapsed;
  if (launches_ && !first_launch_settled_) {
    const std::string& first_other = allocation_.hosts[allocation_.hosts[0] == allocation_.own_host ? 1 : 0];
    if (since_hello_ > std::min(timing_.inquiry * 0.7, Seconds(15)) || launches_->has_given_up(first_other))
      relaunch_beside_a_dead_node();
  }
  for (auto& [host, post] : posts_) {
    // Until it is told what to watch, an agent has nothing to say.
    if (watch_ || !post.answers) post.silence += elapsed;
    if (post.silence > timing_.silent_after) post.answers = false;
    if (host != allocation_.own_host) {
      if (!post.answers && launches_) tend(host, post);
    } else if (local_->closed() || post.silence > Seconds(30)) {
      post.answers = false;
      post.absence = Absence::unwatched;
      if (local_starts_ > most_local_starts) continue;
      post.silence = {};
      say(local_starts_ < most_local_starts ? "warning: the agent on this node has ended; starting another"
                                            : "the agent keeps ending, so the job now runs unwatched");
      if (local_starts_ == most_local_starts)
        ++local_starts_;
      else
        start_local_agent();
    }
  }
}

void Fleet::use_only(const std::vector<std::string>& hosts) {
  const std::set<std::string> used(hosts.begin(), hosts.end());
  for (auto& [host, post] : posts_) post.in_use = used.contains(host) || host == allocation_.own_host;
}

bool Fleet::answers(const std::string& host) const { return posts_.at(host).answers; }

bool Fleet::all_answer() const {
  return std::all_of(posts_.begin(), posts_.end(),
                     [](const auto& entry) { return entry.second.answers || !entry.second.in_use; });
}

bool Fleet::is_inquiring() const {
  return std::any_of(posts_.begin(), posts_.end(), [](const auto& entry) {
    return entry.second.in_use && !entry.second.answers && entry.second.absence == Absence::silent;
  });
}

std::vector<model::AbsentNode> Fleet::absent(bool with_unused) const {
  std::vector<model::AbsentNode> nodes;
  for (const auto& [host, post] : posts_) {
    // This node is there, whatever its agent does.
    if (!post.answers && (post.in_use || with_unused))
      nodes.push_back(
          {host, host == allocation_.own_host ? Absence::unwatched : post.absence, post.silence, post.roster.ranks});
  }
  return nodes;
}

}  // namespace hangdog::supervisor
