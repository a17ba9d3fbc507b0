// Which of this node's processes are the job's, from their start to their end.
#pragma once

#include <poll.h>

#include <map>
#include <set>
#include <unordered_map>

#include "agent/departures.hpp"
#include "agent/identify.hpp"
#include "agent/member.hpp"
#include "agent/other_jobs.hpp"
#include "agent/recorders.hpp"
#include "agent/task_reader.hpp"
#include "link/messages.hpp"

namespace hangdog::agent {

class Members {
 public:
  Members(link::Watch watch, std::string host);

  // Finds those that have started. A thorough search also looks again at processes that were not the job's before.
  void discover(bool thorough);
  // Finds those that have started during that search. False if some kept ending before it could be told whose they
  // were.
  bool catch_up();
  // Reads its stat again. If it has ended, or proves to be a helper of ours, it is gone after the next sweep().
  bool refresh(Member& member);
  void refresh_all();
  void sweep();
  void find_recorder(Member& member) { recorders_.find(member); }

  // Those that tell of a rank's start or end.
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  void handle_events();

  std::map<model::Pid, Member>& all() { return members_; }
  // Null if it has ended.
  Member* find(const model::ProcessRef& process);
  bool is_root(const Member& member) const { return member.pid == watch_.root; }
  const std::vector<model::Departure>& departed() const { return departures_.all(); }
  link::Roster roster() const;
  // Moves what is new since the last call into `pulse`.
  void take_news(model::Pulse& pulse);

 private:
  bool consider(model::Pid pid);
  bool comes_from_the_command(model::Pid pid, const probe::Stat& stat) const;
  bool belongs(const Newcomer& process, const probe::Stat& stat);
  model::Pid launcher_behind(model::Pid parent) const;
  std::optional<Newcomer> read_newcomer(model::Pid pid, const probe::Stat& stat);
  void adopt(Member& member, const Newcomer& process);
  std::shared_ptr<const model::ParallelOptions> options_of_parallel(model::Pid pid) const;
  void take_in_subshells(const Member& member);
  void dissolve(const std::string& task);
  void announce(Member& member, model::Task task, const Newcomer& process);

  link::Watch watch_;
  std::string host_;
  OtherJobs other_jobs_{watch_.inherited};
  std::map<model::Pid, Member> members_;
  std::unordered_map<model::Pid, sys::Instant> strangers_;  // until when each may still turn into one of the job's
  std::unordered_map<model::Pid, probe::Stat> unmarked_;    // strangers, as they were when their variables were read
  std::set<model::Pid> ended_;
  std::optional<model::Pid> newest_pid_;
  bool searched_ = false;
  Departures departures_;
  Recorders recorders_{watch_, host_};
  TaskReader task_reader_{!watch_.mark.empty()};
  std::vector<std::pair<std::string, model::Task>> new_tasks_;
};

}  // namespace hangdog::agent
