// Feeds a state machine with time and with the agents' messages, and carries out what it orders of them.
#pragma once

#include <functional>
#include <memory>

#include "link/hub.hpp"
#include "link/line.hpp"
#include "supervisor/loop/launches.hpp"
#include "supervisor/state/agents.hpp"

namespace hangdog::supervisor {

class EventLoop {
 public:
  struct Machine {
    std::function<Actions(Event)> step;
    std::function<bool()> is_done;
    std::function<model::Seconds()> longest_sleep;
    // For those actions that are not about agents.
    std::function<void(Action&)> perform = [](Action& /*action*/) {};
    // Feeds any events of its own, and returns the descriptors that tell of more.
    std::function<std::vector<int>()> gather = [] { return std::vector<int>(); };
  };

  // Starts the agents.
  EventLoop(const scheduler::Allocation& allocation, AgentTiming timing, sys::Children& children);
  EventLoop(const EventLoop&) = delete;
  ~EventLoop();

  void run(const Machine& machine);
  // While it runs. Returns whether the machine has done anything about it.
  bool feed(Event event);
  // What is ordered outside a step.
  void perform(Actions actions);

  Agents& agents() { return agents_; }

 private:
  Agents::Layout open_link(const scheduler::Allocation& allocation);
  void perform(Action& action);
  void send(const Send& order);
  void start_local_agent();
  void receive();
  void sleep(const std::vector<int>& descriptors, sys::Instant until) const;

  std::string own_host_;
  size_t nodes_;
  sys::Children& children_;
  std::unique_ptr<link::Line> local_;
  pid_t local_pid_ = 0;
  std::unique_ptr<link::Hub> hub_;
  std::unique_ptr<Launches> launches_;
  Agents agents_;
  const Machine* machine_ = nullptr;
};

}  // namespace hangdog::supervisor
