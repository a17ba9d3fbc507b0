// One of the job's processes on this node, and what the agent knows of it between looks.
#pragma once

#include <memory>
#include <set>

#include "model/gate.hpp"
#include "model/gnu_parallel.hpp"
#include "model/pulse.hpp"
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
  bool is_retried = false;          // the launcher of that task runs it again if it fails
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
  std::shared_ptr<const model::ParallelOptions> parallel;  // if it is GNU parallel, or a copy that has not called exec
  bool has_torchs_rank = false;
  std::string former_world;  // that it was a rank of, until it turned out only to start the ranks of another
  sys::Fd exit_notice;

  bool is_monitor = false;  // or the passing child of one, as of the last pulse
  sys::Instant last_active;
  std::set<model::Pid> chatterers;  // its threads whose latest reading or writing was chatter
  bool has_a_timer_chain = false;   // so are all threads that are newer than those: each starts the next
  uint64_t just_wrote = 0;          // in the last pulse, but for what it only passes on

  bool watches_for_readers = false;  // by inotify, as of when it had this much CPU time:
  std::optional<sys::Seconds> cpu_time_at_last_check;

  model::ProcessRef ref() const { return {pid, stat.started}; }
};

// The bash of TACC Launcher that runs one task after another, or a subshell of that.
inline bool is_launchers_shell(const Member& member) {
  return member.identity.launcher && member.program == "launcher";
}

}  // namespace hangdog::agent
