#include "supervisor/loop/event_loop.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>
#include <utility>

#include "supervisor/console/console.hpp"
#include "sys/file.hpp"
#include "sys/file_limit.hpp"
#include "sys/network.hpp"

namespace hangdog::supervisor {
namespace {

using model::Seconds;

// A killed agent is gone by then, unless a dead mount holds it.
constexpr Seconds time_to_reap{0.2};
// With more nodes than this, waking for each message would cost more than the messages do.
constexpr size_t many_nodes = 64;
constexpr Seconds least_sleep_with_many{0.025};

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
  const size_t needed =
      nodes * (addresses + (allocation.scheduler->traits.secret_by == scheduler::Scheduler::Delivery::input ? 1 : 0)) +
      for_all_else;
  if (needed <= limit) return;
  throw std::runtime_error(
      fmt::format("{} nodes take {} open files, but the hard limit here, `ulimit -Hn`, is {}", nodes, needed, limit));
}

}  // namespace

EventLoop::EventLoop(const scheduler::Allocation& allocation, AgentTiming timing, sys::Children& children)
    : own_host_(allocation.own_host),
      nodes_(allocation.hosts.size()),
      children_(children),
      agents_(open_link(allocation), timing) {
  Actions actions;
  agents_.start(actions);
  perform(std::move(actions));
}

EventLoop::~EventLoop() {
  Actions farewell;
  agents_.broadcast(link::Goodbye{}, farewell);
  if (const auto* order = std::get_if<Send>(farewell.data())) send(*order);
  if (!children_.status(local_pid_)) kill(local_pid_, SIGKILL);
  children_.await(local_pid_, time_to_reap);
}

Agents::Layout EventLoop::open_link(const scheduler::Allocation& allocation) {
  const uint64_t file_limit = sys::allow_many_files();
  try {
    if (!allocation.other_hosts().empty()) {
      const std::vector<std::string> addresses = addresses_to_listen_on();
      require_descriptors(allocation, addresses.size(), file_limit);
      hub_ = std::make_unique<link::Hub>(addresses);
      launches_ = std::make_unique<Launches>(allocation, hub_->invitation(), children_);
    }
  } catch (const std::runtime_error& error) {
    say(fmt::format("cannot watch the other nodes ({}), so this job will not be ended", error.what()));
  }
  const scheduler::Scheduler::Traits& traits = allocation.scheduler->traits;
  Agents::Layout layout{allocation.own_host, allocation.hosts, traits.launches_many, !traits.name.empty(),
                        launches_ != nullptr};
  for (size_t group = 0; group < allocation.groups.size(); ++group) {
    for (const std::string& host : allocation.groups[group].hosts) layout.groups.emplace(host, group);
  }
  return layout;
}

void EventLoop::start_local_agent() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) sys::fail("cannot make a socket");
  const sys::Fd theirs(ends[1]);
  local_ = link::local_line(sys::Fd(ends[0]));
  sys::Launch launch{{sys::own_executable(), "agent", "--local", "--host", own_host_}, sys::own_environment()};
  launch.environment->emplace("HANGDOG_HELPER", "1");
  launch.input = theirs.get();
  children_.dismiss(local_pid_, SIGKILL);
  children_.expect(local_pid_ = sys::start(launch).pid);
}

void EventLoop::send(const Send& order) {
  const std::string encoded = hub_ ? link::encode(order.message) : "";
  for (const link::Peer& peer : order.peers) peer.empty() ? local_->send(order.message) : hub_->send(peer, encoded);
}

void EventLoop::perform(Action& action) {
  if (const auto* order = std::get_if<Send>(&action)) {
    send(*order);
  } else if (const auto* words = std::get_if<Say>(&action)) {
    say(words->line);
  } else if (std::holds_alternative<StartLocalAgent>(action)) {
    start_local_agent();
  } else if (std::holds_alternative<ForgetSharedValues>(action)) {
    if (hub_) hub_->forget_values();
  } else if (!launches_ || !launches_->perform(action)) {
    machine_->perform(action);
  }
}

void EventLoop::perform(Actions actions) {
  for (Action& action : actions) perform(action);
}

bool EventLoop::feed(Event event) {
  Actions actions = machine_->step(std::move(event));
  const bool has_acted = !actions.empty();
  perform(std::move(actions));
  return has_acted;
}

void EventLoop::receive() {
  children_.collect();
  for (const HelperExited& exit : launches_ ? launches_->take_exits() : std::vector<HelperExited>()) feed(exit);
  while (auto message = local_->receive()) feed(Received{{}, std::move(*message)});
  if (local_->closed()) feed(LocalAgentGone{});
  if (!hub_) return;
  while (auto message = hub_->receive()) feed(Received{std::move(message->first), std::move(message->second)});
}

void EventLoop::sleep(const std::vector<int>& descriptors, sys::Instant until) const {
  std::vector<pollfd> all = hub_ ? hub_->descriptors() : std::vector<pollfd>();
  all.push_back({local_->fd(), local_->poll_events(), 0});
  for (const int fd : descriptors) all.push_back({fd, POLLIN, 0});
  if (nodes_ > many_nodes) sys::sleep_for(least_sleep_with_many);
  poll(all.data(), all.size(), sys::milliseconds_until(until));
}

void EventLoop::run(const Machine& machine) {
  machine_ = &machine;
  for (sys::Instant last = sys::now();;) {
    const sys::Instant now = sys::now();
    feed(Tick{now - std::exchange(last, now), sys::wall_clock()});
    receive();
    const std::vector<int> descriptors = machine.gather();
    // Sending may use up the link's notice of a message, and an action may have been answered.
    const bool has_acted = feed(CaughtUp{});
    if (machine.is_done()) return;
    if (!has_acted) sleep(descriptors, now + machine.longest_sleep());
  }
}

}  // namespace hangdog::supervisor
