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
  };
  void start_agents(const StartAgents& order);
  void start(HelperId id, const sys::Launch& launch, bool starts_agents);
  void leave_invitation();
  // The first of their errors; empty if they have said nothing.
  std::string complaint() const;

  scheduler::Allocation allocation_;
  std::string invitation_;
  sys::Children& children_;
  sys::Fd complaints_;
  std::map<HelperId, Helper> running_;
  std::vector<sys::Fd> lifelines_;  // an agent under ssh ends with its input
  std::string invitation_file_;
  std::vector<HelperExited> unstarted_;
};

}  // namespace hangdog::supervisor
