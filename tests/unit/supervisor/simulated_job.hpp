// A job of one process on each of three nodes, with its agents, on a simulated clock. It plays the loop's part, and
// notes what the attempt does. Each agent's messages keep their order, and are delayed by a seeded amount.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "../judge/evidence.hpp"
#include "supervisor/state/attempt.hpp"

namespace hangdog::supervisor {

using model::Seconds;

class SimulatedJob {
 public:
  struct Agent {
    std::string host;
    link::Peer peer;
    bool lives = true;
    std::optional<Seconds> interval;
    Seconds next_pulse{};
    Seconds busy_until{};  // of its last message
    uint32_t confirmed = 0;
  };

  explicit SimulatedJob(uint32_t seed, OnHang on_hang = OnHang::kill)
      : random_(seed),
        agents_({"n1", hosts_, true, true}, agent_timing(rules_)),
        attempt({.rules = rules_, .on_hang = on_hang}, agents_, {.id = "7", .scheduler = "Slurm", .hosts = hosts_},
                {.mark = "m", .interval = pulse_interval(rules_)}, 1) {
    Actions actions;
    agents_.start(actions);
    perform(std::move(actions));
  }

  // False if the attempt has not finished by then.
  bool run_for(Seconds length) {
    for (const Seconds end = now + length; now < end && !attempt.is_finished();) {
      const Seconds passed = attempt.longest_sleep() * draw(0.05, 1) + Seconds(0.001);
      now += passed;
      feed(Tick{passed + std::exchange(suspension, {})});
      on_turn();
      for (Agent& agent : all_agents_) pulse_if_due(agent);
      while (!pending_.empty() && pending_.begin()->first <= now)
        feed(std::move(pending_.extract(pending_.begin()).mapped()));
      feed(CaughtUp{});
    }
    return attempt.is_finished();
  }

  double draw(double least, double most) { return std::uniform_real_distribution(least, most)(random_); }
  template <typename Wanted>
  bool is_in() const {
    return std::holds_alternative<Wanted>(attempt.phase);
  }
  void post(Event event) { pending_.emplace(now, std::move(event)); }
  void exit(model::Exit how) {
    if (std::exchange(runs_, false)) post(CommandExited{how});
  }
  void kill_agent(const std::string& host) {
    for (Agent& agent : all_agents_) agent.lives &= agent.host != host;
    if (host == "n1") post(LocalAgentGone{});
  }
  void start_agent(const std::string& host) {
    if (host == dead_node) return;
    const uint64_t instance = all_agents_.size();
    Agent& agent = all_agents_.emplace_back(Agent{host, host == "n1" ? "" : host + std::to_string(instance)});
    tell(agent, link::Hello{host, HANGDOG_VERSION, std::nullopt, instance});
  }

 private:
  const std::vector<std::string> hosts_{"n1", "n2", "n3"};
  const model::Rules rules_{.patience = Seconds(20)};
  std::mt19937 random_;
  Agents agents_;
  std::deque<Agent> all_agents_;
  std::multimap<Seconds, Event> pending_;
  bool runs_ = true;

 public:
  Attempt attempt;
  Seconds now{};

  // What the test sets.
  bool works = true;
  bool step_waits = false;
  std::string dead_node;
  Seconds longest_delay{0.05};
  Seconds suspension{};   // of the supervisor, before its next turn
  Seconds time_to_end{};  // until an agent that has signalled says so
  bool doubles_messages = false;
  std::function<void()> on_turn = [] {};

  // What has been seen.
  std::vector<size_t> actions;        // by their place in Action
  std::vector<std::string> ended_on;  // the hosts whose agents have signalled the job
  int endings_ordered = 0;
  bool ordered_an_ending_unconfirmed = false;
  size_t agents_that_live() const { return std::ranges::count(all_agents_, true, &Agent::lives); }
  std::vector<std::pair<Deed, model::State>> reports;

 private:
  void feed(Event event) { perform(step(attempt, std::move(event))); }

  void tell(Agent& agent, const link::Message& message) {
    agent.busy_until = std::max(agent.busy_until, now + longest_delay * draw(0, 1));
    const bool is_hello = std::holds_alternative<link::Hello>(message);
    for (int copies = doubles_messages && !is_hello ? 2 : 1; copies > 0; --copies)
      pending_.emplace(agent.busy_until, Received{agent.peer, message});
  }

  void pulse(Agent& agent) {
    model::Pulse pulse;
    pulse.step_waits = step_waits;
    if (runs_) pulse.parts = {{.processes = 1, .active = works, .past_start = true}};
    tell(agent, pulse);
  }

  void pulse_if_due(Agent& agent) {
    if (!agent.lives || !agent.interval || now < agent.next_pulse) return;
    agent.next_pulse = now + *agent.interval;
    pulse(agent);
  }

  void end(Agent& agent, const link::End& order) {
    if (!order.leftovers && agent.confirmed != order.number) return;
    if (!order.leftovers) ended_on.push_back(agent.host);
    if (agent.host == "n1") exit({.signal = SIGTERM});
    if (time_to_end == Seconds(0)) return tell(agent, link::Ended{order.number});
    pending_.emplace(now + time_to_end, Received{agent.peer, link::Ended{order.number}});
  }

  void hear(Agent& agent, const link::Message& message) {
    if (const auto* watch = std::get_if<link::Watch>(&message)) {
      agent.interval = watch->interval;
    } else if (std::holds_alternative<link::Goodbye>(message)) {
      agent.lives = false;
    } else if (const auto* look = std::get_if<link::Look>(&message)) {
      pulse(agent);
      link::Seen seen{look->number, {.host = agent.host, .cpus = 4}};
      if (runs_)
        seen.node.processes = {works ? judge::runner(9, 500) : judge::process(9, {model::WaitKind::condition})};
      tell(agent, seen);
    } else if (const auto* question = std::get_if<link::Confirm>(&message)) {
      pulse(agent);
      agent.confirmed = !works && runs_ ? question->number : 0;
      tell(agent, link::Confirmed{question->number, agent.confirmed != 0});
    } else if (const auto* order = std::get_if<link::End>(&message)) {
      end(agent, *order);
    }
  }

  // Each node that is not known to be lost must have an agent that has confirmed it.
  void audit(const link::End& order) {
    if (order.leftovers) return;
    ++endings_ordered;
    for (const std::string& host : hosts_) {
      const auto has_confirmed = [&](const Agent& agent) {
        return agent.host == host && agent.confirmed == order.number;
      };
      ordered_an_ending_unconfirmed |= host != dead_node && std::ranges::none_of(all_agents_, has_confirmed);
    }
  }

  void deliver(const Send& order) {
    if (const auto* ending = std::get_if<link::End>(&order.message)) audit(*ending);
    for (Agent& agent : all_agents_) {
      if (agent.lives && std::ranges::count(order.peers, agent.peer) > 0) hear(agent, order.message);
    }
  }

  void perform(Actions ordered) {
    for (Action& action : ordered) {
      actions.push_back(action.index());
      if (const auto* order = std::get_if<Send>(&action)) deliver(*order);
      if (std::holds_alternative<StartLocalAgent>(action)) start_agent("n1");
      if (const auto* launch = std::get_if<StartAgents>(&action)) {
        for (const auto& host : launch->hosts) start_agent(host);
      }
      if (const auto* trial = std::get_if<TryNode>(&action); trial != nullptr && trial->host != dead_node)
        post(HelperExited{trial->id, 0});
      if (std::holds_alternative<StartCommand>(action)) feed(CommandStarted{9});
      if (std::holds_alternative<AskTimeLeft>(action)) feed(TimeLeftKnown{});
      if (std::holds_alternative<ReadTaskList>(action)) feed(TaskListRead{});
      if (std::holds_alternative<ReadLastWords>(action)) feed(LastWordsRead{});
      if (const auto* report = std::get_if<SaveReport>(&action))
        reports.emplace_back(report->deed, report->verdict.state);
    }
  }
};

}  // namespace hangdog::supervisor
