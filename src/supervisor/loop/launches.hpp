// The launchers that start agents on other nodes, and those that only try a node.
#pragma once

#include <map>

#include "scheduler/scheduler.hpp"
#include "supervisor/state/actions.hpp"
#include "sys/children.hpp"

namespace hangdog::supervisor {

class Launches {
 public:
  Launches(scheduler::Allocation allocation, std::string invitation, sys::Children& children);
  Launches(const Launches&) = delete;
  ~Launches();

  // False if it is none of those about launchers.
  bool perform(const Action& action);
  // Since the last call.
  std::vector<HelperExited> take_exits();

 private:
  struct Helper {
    pid_t pid = 0;
    bool starts_agents = false;
    sys::Fd lifeline;  // an agent under ssh ends with its input
  };
  void start_agents(const StartAgents& order);
  void start(HelperId id, const sys::Launch& launch, Helper helper);
  // Their first words; empty if none.
  std::string complaint() const;

  scheduler::Allocation allocation_;
  std::string invitation_;
  sys::Children& children_;
  sys::Fd complaints_;
  std::map<HelperId, Helper> running_;
};

}  // namespace hangdog::supervisor
