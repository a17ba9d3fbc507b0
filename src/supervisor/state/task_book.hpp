// What is known of a farm's tasks. It does not grow with the number that have finished.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "model/evidence.hpp"
#include "supervisor/state/owed_tasks.hpp"

namespace hangdog::supervisor {

class TaskBook {
 public:
  // A step that hangdog started, which shifts the numbers of the user's own.
  void note_own_step(int32_t step) { own_steps_.insert(step); }
  // A single-task srun step counts as a task only once two have run at a time. Until then, this takes its key away.
  void hear(const std::string& host, model::Pulse& pulse);
  void adjust(model::Node& node) const;

  void finish(const std::string& key, const model::Pace& pace);
  void end(model::TaskVerdict task);
  // Its line goes on, and a later step may hang too.
  void judge_again(const std::string& key);
  bool has_ended(const std::string& key) const;
  bool has_ended_any() const { return !ended_.empty(); }
  // Whether the job has run each ended task again, by all that can be told from a command that has succeeded.
  bool has_made_up_for_them(const std::vector<std::string>& command) const { return owed_.are_made_good(command); }
  // For --max-silence auto, of a running task. Nothing until enough of its kind have finished.
  std::optional<model::Seconds> learned_limit(const std::string& key, const model::Rules& rules) const;

  void describe(model::Evidence& evidence) const;
  // The file with the launcher's list; empty if it has none.
  std::string list() const { return latest_.empty() ? "" : latest_.back().list; }
  // From the text of that.
  std::vector<model::TaskVerdict> never_started(std::string_view list) const;

 private:
  void adjust(model::Part& part) const;
  void set_aside(const std::string& key, const char* mark);
  bool has_a_twin(const std::string& key, const model::Task& task) const;

  std::map<std::string, model::Task> running_;
  std::map<std::string, std::set<std::string>> steps_by_host_;
  bool steps_are_tasks_ = false;
  std::set<int32_t> own_steps_;
  model::IdSet started_;
  std::deque<model::Task> latest_;
  int32_t finished_ = 0;
  model::Seconds longest_run_{};
  struct Siblings {
    int32_t finished = 0;
    model::Seconds longest_silence{};
    model::Seconds longest_mute_run{};  // silence, in a task that was silent for most of its run
  };
  std::map<std::string, Siblings> siblings_;  // by kind
  OwedTasks owed_;
  std::deque<model::Pace> last_finished_;
  std::vector<std::pair<model::Task, model::Seconds>> first_finished_;
  std::vector<model::TaskVerdict> ended_;
};

}  // namespace hangdog::supervisor
