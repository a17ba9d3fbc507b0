// The real supervisor, with simulated agents over the real link. Usage: link_scale NODES, with a link named srun to
// this program first on the PATH, in a network namespace that has only loopback. Prints the share of a core that pulses
// take, the seconds from asking for the first of a proof's two looks to the verdict, the supervisor's CPU seconds in
// that time, its peak megabytes, and the bytes of a node's pulse and of its two answers. Fails unless the verdict is
// right.
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <zmq.hpp>

#include "judge/judge.hpp"
#include "link/invitation.hpp"
#include "model/text.hpp"
#include "simulation.hpp"
#include "supervisor/loop/inspection.hpp"
#include "sys/file_limit.hpp"

namespace hangdog::bench {
namespace {

using model::Seconds;

// Each takes two descriptors.
constexpr int agents_in_a_process = 5000;

std::string pulse(bool active) {
  return link::encode(model::Pulse{{{Simulation::part(), ranks_on_a_node, active, false, true}}});
}

// Says what a real agent says, on a connection of its own. Its snapshots are made beforehand, since real nodes would
// make theirs side by side.
class Player {
 public:
  Player(zmq::context_t& context, const link::Invitation& invitation, const Simulation& simulation, int node)
      : socket_(context, zmq::socket_type::dealer),
        hello_{Simulation::host(node), HANGDOG_VERSION, std::nullopt, 1},
        roster_{{{Simulation::part().world, model::RankSet()}}} {
    roster_.ranks[0].second.ranges = {simulation.ranks_on(node)};
    for (const bool deep : {false, true}) snapshots_[deep] = link::encode(link::Seen{0, simulation.node(node, deep)});
    socket_.set(zmq::sockopt::curve_serverkey, invitation.server_key);
    socket_.set(zmq::sockopt::curve_publickey, invitation.public_key);
    socket_.set(zmq::sockopt::curve_secretkey, invitation.secret_key);
    socket_.set(zmq::sockopt::linger, 0);
    socket_.connect(invitation.endpoints[0]);
    send(link::encode(hello_));
  }

  int fd() const { return socket_.get(zmq::sockopt::fd); }

  // `phase` spreads the nodes' pulses over the interval, which costs the supervisor most.
  void serve(double phase) {
    for (zmq::message_t bytes; socket_.recv(bytes, zmq::recv_flags::dontwait);) {
      const link::Message message = link::decode(bytes.to_string_view()).value_or(link::Ping{});
      if (std::holds_alternative<link::Goodbye>(message)) _exit(0);
      if (std::holds_alternative<link::Hello>(message)) send(link::encode(hello_));
      if (std::holds_alternative<link::Resolve>(message)) send(bytes.to_string());
      if (const auto* look = std::get_if<link::Look>(&message)) answer(*look);
      if (const auto* watch = std::get_if<link::Watch>(&message)) {
        interval_ = watch->interval;
        next_pulse_ = sys::now() + interval_ * phase;
        send(link::encode(roster_));
      }
    }
  }

  bool pulse_if_due(sys::Instant now) {
    if (!next_pulse_ || now < *next_pulse_) return false;
    *next_pulse_ += interval_;
    send(pulse(!hung_));
    return true;
  }

 private:
  void send(const std::string& bytes) { socket_.send(zmq::buffer(bytes)); }

  void answer(const link::Look& look) {
    hung_ = true;
    send(pulse(false));
    // Only the number changes, which comes after the kind and took one byte.
    const size_t body = link::encode(link::Seen{}).size() - 2;
    const std::string start = link::encode(link::Seen{look.number});
    send(start.substr(0, start.size() - body).append(snapshots_[look.deep], 2));
  }

  zmq::socket_t socket_;
  link::Hello hello_;
  link::Roster roster_;
  std::string snapshots_[2];
  Seconds interval_{};
  std::optional<sys::Instant> next_pulse_;
  bool hung_ = false;
};

// Stands in for srun and all its agents.
[[noreturn]] void play_agents(const Simulation& simulation) {
  int first = 0;
  while (first + agents_in_a_process < simulation.nodes() && fork() == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    first += agents_in_a_process;
  }
  const int count = std::min(agents_in_a_process, simulation.nodes() - first);
  sys::allow_many_files();
  const link::Invitation invitation = link::Invitation::parse(sys::variable("HANGDOG_INVITATION").value_or(""));
  zmq::context_t context(1, count);
  std::vector<Player> players;
  // poll() of so many would take a good part of a core from the supervisor.
  const int notices = epoll_create1(0);
  for (int index = 0; index < count; ++index) {
    epoll_event event{EPOLLIN, {.fd = index}};
    epoll_ctl(notices, EPOLL_CTL_ADD, players.emplace_back(context, invitation, simulation, first + index).fd(),
              &event);
  }
  const auto serve = [&](int index) { players[index].serve(static_cast<double>(index) / count); };
  for (int index = 0; index < count; ++index) serve(index);
  for (std::vector<epoll_event> events(count);; sys::sleep_for(Seconds(0.002))) {
    const int ready = epoll_wait(notices, events.data(), count, 0);
    for (int at = 0; at < ready; ++at) serve(events[at].data.fd);
    const sys::Instant now = sys::now();
    for (int index = 0; index < count; ++index) {
      // Sending may use up the socket's notice of a message.
      if (players[index].pulse_if_due(now)) serve(index);
    }
  }
}

double cpu_seconds() { return static_cast<double>(clock()) / CLOCKS_PER_SEC; }

int supervise(const Simulation& simulation) {
  scheduler::Allocation allocation{&scheduler::slurm(), "1", "head", {"head"}};
  for (int node = 0; node < simulation.nodes(); ++node) allocation.hosts.push_back(Simulation::host(node));
  const model::Rules rules;
  const Seconds interval = supervisor::pulse_interval(rules, allocation.hosts.size());
  supervisor::Inspection inspection(allocation, rules, {.hosts = allocation.hosts},
                                    {.mark = "link_scale", .interval = interval});
  const auto pass = [&](Seconds length) { inspection.wait_until([] { return false; }, length); };
  if (!inspection.wait_until([&] { return inspection.observer().agents.all_answer(); }, Seconds(120)))
    throw std::runtime_error("not all agents came\n");
  pass(interval);

  // The supervisor pings all agents twice in this time.
  const double cpu_at_first = cpu_seconds();
  const sys::Instant first = sys::now();
  pass(Seconds(16));
  const double share = (cpu_seconds() - cpu_at_first) / (sys::now() - first).count();

  // The ranks stop when they are first looked at, and the supervisor looks again after two seconds of stillness.
  inspection.look_lightly(Seconds(0.1));
  pass(Seconds(2));
  const double cpu_when_asked = cpu_seconds();
  const sys::Instant asked = sys::now();
  model::Evidence evidence = inspection.look_lightly(Seconds(0.1));
  if (!judge::is_worth_a_deep_look(evidence)) throw std::runtime_error("the light look found nothing\n");
  const supervisor::Judged judged = inspection.look_deeply(std::move(evidence));
  const model::Verdict& verdict = judged.judgement.verdict;
  const Seconds to_verdict = sys::now() - asked;
  const double cpu = cpu_seconds() - cpu_when_asked;
  if (!verdict.proven || !simulation.is_right(verdict))
    throw std::runtime_error(
        fmt::format("wrong: {} {}\n", verdict.summary, verdict.veto ? model::name_of(verdict.veto->reason) : ""));

  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto bytes = [&](bool deep) { return link::encode(link::Seen{0, simulation.node(1, deep)}).size(); };
  fmt::print("{} {} {} {} {} {} {}\n", share, to_verdict.count(), cpu, usage.ru_maxrss / 1024, pulse(true).size(),
             bytes(false), bytes(true));
  return 0;
}

}  // namespace
}  // namespace hangdog::bench

int main(int count, char** words) try {
  using namespace hangdog;
  const bool as_srun = model::base_name(words[0]) == "srun";
  // The supervisor starts itself as the agent of its own node.
  if (count > 1 && std::string_view(words[1]) == "agent") return execv(HANGDOG_PROGRAM, words);
  if (!as_srun && count != 2) return 2;
  if (!as_srun) setenv("SIMULATED_NODES", words[1], 1);
  const bench::Simulation simulation(std::stoi(sys::variable("SIMULATED_NODES").value_or("0")) * bench::ranks_on_a_node,
                                     model::Cause::collective_mismatch);
  if (!as_srun) return bench::supervise(simulation);
  // A second launch means that the supervisor has missed an agent, and must not bring all of them again.
  if (std::find(words, words + count, fmt::format("--nodes={}", simulation.nodes())) == words + count) return 1;
  bench::play_agents(simulation);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
