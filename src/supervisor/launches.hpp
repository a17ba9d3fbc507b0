// Starts agents on other nodes, and finds out whose fault it is when one does not come.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/evidence.hpp"
#include "scheduler/allocation.hpp"
#include "sys/children.hpp"

namespace hangdog::supervisor {

class Launches {
 public:
  Launches(scheduler::Allocation allocation, std::string invitation, sys::Children& children);
  Launches(const Launches&) = delete;
  ~Launches();

  void start_agents(const std::vector<std::string>& hosts);
  // Whether the launcher of that host's latest agent has ended.
  bool has_given_up(const std::string& host) const;
  // Its last words; empty if none.
  std::string complaint() const;

  // Tries a command that does nothing there and, as a control, on `live_host` if there is one.
  void begin_inquiry(const std::string& host, const std::optional<std::string>& live_host);
  // Nothing while the inquiry should go on. `lost` only if it is the node that fails, and not the launcher.
  std::optional<model::Absence> conclude_inquiry(const std::string& host, bool time_is_up, bool had_agent);
  void drop_inquiry(const std::string& host);

 private:
  struct Inquiry {
    pid_t there = 0;
    pid_t control = 0;
  };
  pid_t start(const sys::Launch& launch);
  void start_one_launch(const std::vector<std::string>& hosts);

  scheduler::Allocation allocation_;
  std::string invitation_;
  sys::Children& children_;
  sys::Fd complaints_;
  std::map<std::string, pid_t> latest_;
  std::map<pid_t, sys::Fd> lifelines_;  // of every launcher of agents: an agent under ssh ends with its input
  std::map<std::string, Inquiry> inquiries_;
};

}  // namespace hangdog::supervisor
