// The job's processes on this node: finding them as they come, and noting how the ranks among them end.
#pragma once

#include <poll.h>

#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "agent/arrivals.hpp"
#include "agent/identify.hpp"
#include "agent/other_jobs.hpp"
#include "agent/xargs.hpp"
#include "link/messages.hpp"
#include "probe/proc.hpp"
#include "probe/recorder.hpp"
#include "probe/torch/process.hpp"
#include "sys/deadline.hpp"
#include "sys/fd.hpp"

namespace hangdog::agent {

struct Member {
  model::Pid pid = 0;
  probe::Stat stat;  // as last read
  std::string program;
  model::Shared<std::vector<std::string>> command;
  model::Identity identity;
  std::optional<model::Farm> heads_task;
  bool awaits_its_command = false;  // it heads a task that is not announced yet
  bool has_left_its_task = false;
  bool is_being_ended = false;
  bool heads_rank = false;
  bool met_in_mid_exec = false;
  bool older_than_the_watch = false;
  bool preloads_the_recorder = false;
  model::RecorderLoss recorder_loss{};
  std::shared_ptr<probe::Recorder> recorder;
  std::optional<probe::torch::Process> torch;
  bool has_torchs_rank = false;
  std::string former_world;  // that it was a rank of, until it turned out only to start the ranks of another
  sys::Fd exit_notice;

  bool is_monitor = false;  // or the passing child of one, as of the last pulse
  sys::Instant last_active;
  std::set<model::Pid> chatterers;  // its threads whose latest reading or writing was chatter
  bool has_a_timer_chain = false;   // so are all threads that are newer than those: each starts the next
  uint64_t just_wrote = 0;          // in the last pulse, but for what it only passes on

  model::ProcessRef ref() const { return {pid, stat.started}; }
};

// The bash of TACC Launcher that runs one task after another, or a subshell of that.
inline bool is_launchers_shell(const Member& member) {
  return member.identity.launcher && member.program == "launcher";
}

class Members {
 public:
  Members(link::Watch watch, std::string host);

  // Finds those that have started. A thorough search also looks again at processes that were not the job's before.
  void discover(bool thorough);
  // Reads its stat again. If it has ended, or proves to be a helper of ours, it is gone after the next sweep().
  bool refresh(Member& member);
  void refresh_all();
  void sweep();
  void find_recorder(Member& member);

  // Those that tell of a rank's start or end.
  void add_descriptors(std::vector<pollfd>& descriptors) const;
  void handle_events();

  std::map<model::Pid, Member>& all() { return members_; }
  // Null if it has ended.
  Member* find(const model::ProcessRef& process);
  bool is_root(const Member& member) const { return member.pid == watch_.root; }
  const Arrivals& arrivals() const { return arrivals_; }
  const std::vector<model::Departure>& departed() const { return departed_; }
  link::Roster roster() const;
  // Moves what is new since the last call into `pulse`.
  void take_news(model::Pulse& pulse);

 private:
  bool consider(model::Pid pid);
  bool belongs(const Newcomer& process, const probe::Stat& stat);
  model::Pid launcher_behind(model::Pid parent) const;
  std::optional<Newcomer> read_newcomer(model::Pid pid, const probe::Stat& stat);
  void adopt(Member& member, const Newcomer& process);
  void check_preload(Member& member, const Newcomer& process);
  void take_in_subshells(const Member& member);
  void dissolve(const std::string& task);
  void announce(Member& member, model::Task task, const Newcomer& process);
  void note_end(Member& member, const std::optional<probe::Stat>& zombie);

  link::Watch watch_;
  std::string host_;
  sys::Fd door_;  // ranks knock here from MPI_Init
  OtherJobs other_jobs_{watch_.inherited};
  std::map<model::Pid, Member> members_;
  std::unordered_map<model::Pid, sys::Instant> strangers_;  // until when each may still turn into one of the job's
  std::set<model::Pid> ended_;
  std::optional<model::Pid> newest_pid_;
  bool searched_ = false;
  std::map<model::Pid, Sequence> sequences_;  // by the parent of tasks that carry no number
  std::vector<model::Departure> departed_;
  Arrivals arrivals_;
  model::Pulse news_;
  bool library_told_ = false;
};

}  // namespace hangdog::agent
