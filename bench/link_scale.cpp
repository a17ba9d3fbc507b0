// The real supervisor, with simulated agents over the real link. Usage: link_scale NODES, with a link named srun to
// this program first on the PATH, in a network namespace that has only loopback. Prints the share of a core that pulses
// take, and the seconds from asking for a snapshot to the verdict.
#include <fmt/core.h>
#include <sys/resource.h>

#include <zmq.hpp>

#include "judge/judge.hpp"
#include "link/invitation.hpp"
#include "model/text.hpp"
#include "simulation.hpp"
#include "supervisor/observer.hpp"

namespace hangdog::bench {
namespace {

using model::Seconds;

// Stands in for srun and all its agents. They take turns, as real ones do by chance.
void play_agents(const Simulation& simulation) {
  const link::Invitation invitation = link::Invitation::parse(sys::variable("HANGDOG_INVITATION").value_or(""));
  zmq::context_t context(1, simulation.nodes() + 16);
  std::vector<zmq::socket_t> sockets;
  std::vector<std::string> snapshots;
  snapshots.reserve(simulation.nodes());
  // After its kind and its number, which is the only part that changes.
  const size_t header = 2;
  for (int node = 0; node < simulation.nodes(); ++node)
    snapshots.push_back(link::encode(link::Seen{0, simulation.node(node)}).substr(header));
  const size_t empty_body = link::encode(link::Seen{}).size() - header;
  for (int node = 0; node < simulation.nodes(); ++node) {
    zmq::socket_t& socket = sockets.emplace_back(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::curve_serverkey, invitation.server_key);
    socket.set(zmq::sockopt::curve_publickey, invitation.public_key);
    socket.set(zmq::sockopt::curve_secretkey, invitation.secret_key);
    socket.set(zmq::sockopt::linger, 0);
    socket.connect(invitation.endpoints[0]);
    socket.send(zmq::buffer(link::encode(link::Hello{Simulation::host(node), HANGDOG_VERSION, std::nullopt, 1})));
  }
  const std::string pulse = link::encode(model::Pulse{{{Simulation::part(), ranks_on_a_node, true, false, true}}});
  const std::string still = link::encode(model::Pulse{{{Simulation::part(), ranks_on_a_node, false, false, true}}});
  Seconds interval{1};
  bool looked_at = false;
  const auto serve = [&](size_t node) {
    for (zmq::message_t bytes; sockets[node].recv(bytes, zmq::recv_flags::dontwait);) {
      const link::Message message = link::decode(bytes.to_string_view()).value_or(link::Ping{});
      if (std::holds_alternative<link::Goodbye>(message)) _exit(0);
      if (const auto* watch = std::get_if<link::Watch>(&message)) interval = watch->interval;
      if (std::holds_alternative<link::Resolve>(message)) sockets[node].send(bytes, zmq::send_flags::none);
      if (const auto* look = std::get_if<link::Look>(&message)) {
        looked_at = true;
        const std::string start = link::encode(link::Seen{look->number});
        sockets[node].send(zmq::buffer(start.substr(0, start.size() - empty_body) + snapshots[node]));
      }
    }
  };
  size_t next = 0;
  for (sys::Instant due = sys::now();; sys::sleep_for(Seconds(0.01))) {
    for (; due < sys::now(); due += interval / sockets.size())
      sockets[next++ % sockets.size()].send(zmq::buffer(looked_at ? still : pulse));
    serve(0);
    for (size_t node = 1; looked_at && node < sockets.size(); ++node) serve(node);
    serve(next % sockets.size());
  }
}

double cpu_seconds() { return static_cast<double>(clock()) / CLOCKS_PER_SEC; }

int supervise(const Simulation& simulation) {
  scheduler::Allocation allocation{scheduler::Kind::slurm, "1", "head"};
  for (int node = 0; node < simulation.nodes(); ++node) allocation.hosts.push_back(Simulation::host(node));
  const model::Rules rules;
  sys::Children children;
  supervisor::Fleet fleet(allocation, supervisor::fleet_timing(rules, allocation.hosts.size()), children);
  supervisor::Observer observer(fleet, children, rules, {.hosts = allocation.hosts});
  fleet.watch({.interval = supervisor::pulse_interval(rules, allocation.hosts.size())});
  if (!observer.wait_until([&] { return fleet.all_answer(); }, Seconds(60))) return 1;
  observer.wait_until([] { return false; }, Seconds(4));

  constexpr Seconds measured{16};
  const double cpu_before = cpu_seconds();
  observer.wait_until([] { return false; }, measured);
  const double share = (cpu_seconds() - cpu_before) / measured.count();
  const sys::Instant asked = sys::now();
  const model::Verdict verdict = judge::judge(observer.look_deeply(std::nullopt));
  fmt::print("{} {}\n", share, (sys::now() - asked).count());
  return verdict.proven && verdict.culprits.ranks == model::RankSet{simulation.culprit()} ? 0 : 1;
}

}  // namespace
}  // namespace hangdog::bench

int main(int count, char** words) try {
  using namespace hangdog;
  const bool as_srun = model::base_name(words[0]) == "srun";
  // The supervisor starts itself as the agent of its own node.
  if (count > 1 && std::string_view(words[1]) == "agent") return execv(HANGDOG_PROGRAM, words);
  if (!as_srun) setenv("SIMULATED_NODES", count == 2 ? words[1] : "0", 1);
  const bench::Simulation simulation(std::stoi(sys::variable("SIMULATED_NODES").value_or("0")) * bench::ranks_on_a_node,
                                     model::Cause::collective_mismatch);
  if (!as_srun) return bench::supervise(simulation);
  bench::play_agents(simulation);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
